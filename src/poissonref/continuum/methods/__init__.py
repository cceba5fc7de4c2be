"""The continuum limit of each method, in a file of the method's name.

A file has `solve(problem, tol, radius, profile)`, which returns a `Reference` or raises `ConvergenceError`. It may
have looser `DEFAULT_TOLERANCES` by dimension, and `obstacle(problem)`, which says why it cannot compute that problem's
limit, or is None.
"""
