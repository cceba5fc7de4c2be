"""The graph that a command's options and a file's [graph] table describe."""

import json
from typing import Any

from ..base.arrays import as_count
from ..comparison.bandwidth.default import Solved, default_graph
from ..graph.graph import Graph
from ..graph.kinds import chosen_kinds, kind_for, stated_kind
from ..graph.kinds.sizes import size_by_rule
from ..graph.memory import NODE_BYTES, require_memory
from ..problem.graph_settings import SETTINGS
from ..problem.problem import MAX_SAMPLES, Problem
from .console import warn

DEFAULT_SAMPLES = 100_000

Settings = dict[str, Any]


def given(options: Settings) -> Settings:
    """The options that were given."""
    return {name: value for name, value in options.items() if value is not None}


def merged(table: Settings, options: Settings) -> Settings:
    """The options over the table. One that chooses another kind of graph sets aside what describes the table's kind."""
    chosen = chosen_kinds(options)
    if chosen and chosen != chosen_kinds(table):
        kept = ("alpha", "kernel") if not chosen_kinds(table) else ("alpha",)
        aside = {name: table[name] for name in table if name in SETTINGS and name not in kept}
        table = {name: value for name, value in table.items() if name not in aside}
        unused = {name: aside[name] for name in aside if name not in options and not SETTINGS[name].by_rule}
        if unused:
            warn(f"The file's [graph] is of another kind, so this one is built without {_as_keys(unused)}.")
    settings = table | options
    kind_for(name for name in settings if name in SETTINGS)
    return settings


def described(settings: Settings, n: int, problem: Problem) -> Settings:
    """The settings of the graph alone, with a size that is given as text worked out for n nodes."""
    return {
        name: size_by_rule(name, value, n, problem.domain) if SETTINGS[name].by_rule else value
        for name, value in settings.items()
        if name in SETTINGS
    }


def sampled_graph(problem: Problem, settings: Settings, solved: Solved) -> Graph:
    """The graph on a fresh sample."""
    n = as_count(settings.get("n", DEFAULT_SAMPLES), "The number of samples n", least=2, most=MAX_SAMPLES)
    require_memory(n * NODE_BYTES, f"A graph of {n:,} nodes", "Use a smaller --n.")  # Before the time to sample it.
    graph = described(settings, n, problem)
    kind = stated_kind(graph, problem.domain.dim, problem.domain.period)
    points = problem.sample(n, settings.get("seed", 0), settings.get("include_labels", False))
    return default_graph(problem, points, graph, solved) if kind is None else Graph.of(kind, points)


def unused_by_study(graph: Settings, study: Settings) -> list[str]:
    """A note on the keys of [graph] that [study] does not state itself, and that a reader may take to apply to it."""
    unused = {name: value for name, value in graph.items() if name not in study}
    if not unused:
        return []
    return [f"A study does not read [graph], so it runs without {_as_keys(unused)}. Put what it needs under [study]."]


def _as_keys(settings: Settings) -> str:
    return ", ".join(f"{name} = {json.dumps(value)}" for name, value in settings.items())
