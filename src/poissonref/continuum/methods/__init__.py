"""The continuum limit of each method, in a file of the method's name.

A file has `solve(problem, tol, radius, profile)`, which returns a `Reference` or raises `ConvergenceError`. It may
have a `DEFAULT_TOLERANCE_IN_SOLIDS` of its own.
"""
