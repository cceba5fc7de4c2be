"""The kinds of graph. Each is one file with a subclass of `Kind`, and those that settings can choose are in `KINDS`."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ...base.arrays import Array
from ...base.errors import InputError
from ...problem.limit import Limit
from .ball import Ball
from .kind import Kind
from .nearest import Nearest

KINDS: list[type[Kind]] = [Ball, Nearest]
"""The first is the paper's, and is meant where no setting chooses one."""


def chosen_kinds(names: Iterable[str]) -> list[type[Kind]]:
    """The kinds whose size is among these names of settings."""
    given = set(names)
    return [kind for kind in KINDS if kind.size_name in given]


def kind_for(names: Iterable[str]) -> type[Kind]:
    """The one kind that has all these settings."""
    given = set(names)
    chosen = chosen_kinds(given) or KINDS[:1]
    kind = chosen[-1]
    if foreign := given - set(kind.setting_names):
        name = min(foreign)
        owner = next(other for other in KINDS if name in other.setting_names)
        if kind.size_name in given:
            raise InputError(f"{kind.size_name} makes a {kind.title}, which has no {name}. Give only one of the two.")
        raise InputError(f"{name} is a setting of the {owner.title}. Give {owner.size_name} too, or leave it out.")
    return kind


def make_kind(settings: Mapping[str, Any], dim: int, period: Array | None = None) -> Kind:
    """The kind that these settings describe. Its size must be among them."""
    make: Callable[..., Kind] = kind_for(settings)
    return make(dim=dim, **settings).with_period(period)


def stated_kind(settings: Mapping[str, Any], dim: int, period: Array | None = None) -> Kind | None:
    """The same, or None if the settings have no size."""
    return make_kind(settings, dim, period) if chosen_kinds(settings) else None


def limit_of(settings: Mapping[str, Any], dim: int) -> Limit | None:
    """The limit of the graph with these settings. No size changes it, so that may be missing or a formula."""
    return make_kind({**settings, kind_for(settings).size_name: 1}, dim).limit
