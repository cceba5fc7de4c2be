"""The words in which a finding speaks of each method."""

from ...problem.method import Method


def inputs_of(method: Method) -> str:
    """What a solver is given beside its graph, and may have got wrong."""
    if method.has_sources:
        return "sources"
    if method.has_labels:
        return "labels"
    return "data and parameters" if method.data else "parameters"
