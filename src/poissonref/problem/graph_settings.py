"""The names by which problem files, commands, studies and conventions describe a graph.

Each kind of graph says which of them it takes. They stand here, since files and help must load without the graphs.
"""

from typing import Any, NamedTuple


class Setting(NamedTuple):
    """`type` is that of a value. A setting `by_rule` may be a formula in n, and one with a `symbol` is a number."""

    type: type
    symbol: str | None
    by_rule: bool
    help: str


SETTINGS = {
    "eps": Setting(float, "ε", True, "The bandwidth: a number or a formula in n.  [default: chosen from the sample]"),
    "k": Setting(int, "k", True, "Join each point to its k nearest, instead of those within eps. May be a formula."),
    "kernel": Setting(str, None, False, "uniform (the default), epanechnikov or gaussian."),
    "symmetrise": Setting(str, None, False, "With k: either (the default), mean or both."),
    "bandwidth": Setting(str, None, False, "With k: own (the default) or geometric, the self-tuning one."),
    "alpha": Setting(float, "α", False, "Divide the weights by (deg(x) deg(y))^alpha.  [default: 0]"),
}


def describe_setting(name: str, value: Any) -> str:
    """A setting for a reader, as in "ε = 0.1" or "gaussian"."""
    symbol = SETTINGS[name].symbol
    if symbol is None:
        return str(value)
    return f"{symbol} = {value:,}" if isinstance(value, int) else f"{symbol} = {value:.4g}"
