"""The two errors that the package raises."""


class InputError(ValueError):
    """The input cannot be used: it is faulty, ambiguous or past a stated limit, or needs more memory than is free.

    The message names the cause, the offending item and the remedy.

    Examples
    --------
    The Neumann problem needs sources whose weights sum to zero.

    >>> import poissonref as pr
    >>> try:
    ...     pr.Sources([[0, 0], [1, 0]], [1, 1])
    ... except pr.InputError as error:
    ...     print(str(error)[:48])
    The sources are unbalanced: the weights sum to 2
    """


class ConvergenceError(RuntimeError):
    """A solver did not bring its error below its tolerance, or did not show its result to be optimal.

    It is raised in place of a value that may be wrong. The message gives the accuracy that the solver did reach, and
    says what to change.
    """
