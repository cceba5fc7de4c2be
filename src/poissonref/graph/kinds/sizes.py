"""The size of a graph, ε or k, as a formula in the number of nodes."""

import contextlib
import math
from typing import Any

from ...base.arrays import as_count, as_positive
from ...base.periodic import half_period
from ...formulas.formula import Formula
from ...geometry.domain import Domain
from ...problem.graph_settings import SETTINGS

WHOLE = 1e-9
"""A formula's value this close below a whole number is that number, as 1000^(2/3) is 100."""


def size_by_rule(name: str, rule: Any, n: int, domain: Domain) -> Any:
    """The setting `name` for n nodes. `rule` is a number, or a formula in n, d, theorem and connectivity.

    The named scales carry the length |Ω|^(1/d), so that they do not depend on units. A count is rounded down.
    An ε that is given by a named scale stops at half a period.
    """
    is_count = SETTINGS[name].type is int
    with contextlib.suppress(ValueError):
        rule = float(rule) if isinstance(rule, str) else rule
    if not isinstance(rule, str):
        return as_count(rule, name) if is_count else as_positive(rule, name)
    d = domain.dim
    length = domain.measure ** (1 / d)
    scales = {
        "theorem": length * (math.log(n) / n) ** (1 / (3 * d)),
        "connectivity": length * (math.log(n) / n) ** (1 / d),
    }
    variables = {"n": n, "d": d} | scales
    where = f"{name} = {rule.strip()!r} at n = {n:,}"
    value = as_positive(float(Formula(rule, variables=tuple(variables))(*variables.values())), where)
    if is_count:
        return as_count(math.floor(value * (1 + WHOLE)), where)
    return min(value, half_period(domain.period)) if any(scale in rule for scale in scales) else value
