"""The learning methods on a graph: one file each, named as in `problem/method.py`. See `task.py` for what it holds."""

from typing import cast

from ...problem.method import Method, implementation
from .task import GraphMethod


def on_graph(method: Method) -> GraphMethod:
    """The graph side of a method."""
    return cast(GraphMethod, implementation(method, __name__))
