"""Columns that are named for the classes are matched by name."""

import numpy as np
import pandas
import pytest

import poissonref as pr
from poissonref.base.named_columns import match_columns

LABELS = pr.Sources.from_classes([[0.2, 0.2], [0.8, 0.3], [0.5, 0.8]], ["dog", "cat", "ant"])
ORDER = [2, 0, 1]
NAMES = ["dog", "ant", "cat"]
SHUFFLED = pr.Sources(LABELS.points, LABELS.weights[:, ORDER], NAMES)


@pytest.fixture(scope="module")
def solved():
    problem = pr.Problem(pr.Box([0, 0], [1, 1]), LABELS)
    graph = pr.Graph(problem.sample(1000), 0.15)
    return pr.solve(problem, 1e-3), graph, graph.poisson(LABELS)


def frame(values, names):
    return pandas.DataFrame(values, columns=names)


CONTAINERS = {
    "frame": lambda values: frame(values, NAMES),
    "records": lambda values: frame(values, NAMES).to_records(),
    "dict": lambda values: dict(zip(NAMES, values.T.tolist(), strict=True)),
    "prefix and case": lambda values: frame(values, ["u_Dog", "u_Ant", "u_Cat"]),
    "any frame of text": lambda values: frame(values, ["P(dog)", "P(ant)", "P(cat)"]),
    "numbered": lambda values: frame(values, ["u2", "u0", "u1"]),
    "further columns": lambda values: frame(values, NAMES).assign(x=0.5, note="text"),
}


@pytest.mark.parametrize("hold", CONTAINERS.values(), ids=CONTAINERS)
def test_named_columns_come_in_any_order(solved, hold):
    reference, graph, values = solved
    named = hold(values[:, ORDER])
    assert np.array_equal(pr.compare(reference, graph, named).values, values)
    assert graph.residual(named, LABELS).max() < 1e-7
    assert graph.residual(named, reference.problem).max() < 1e-7
    assert np.array_equal(
        pr.Sources(LABELS.points, hold(LABELS.weights[:, ORDER]), LABELS.classes).weights, LABELS.weights
    )


@pytest.mark.parametrize("names", [None, ["first", "second", "third"]])
def test_columns_with_unrelated_names_are_taken_as_they_stand(solved, names):
    reference, graph, values = solved
    assert np.array_equal(pr.compare(reference, graph, frame(values, names)).values, values)


@pytest.mark.parametrize("names", [["dog", "ant", "cow"], ["dog", "dog", "cat"], ["cat", "u0", "u1"]])
def test_columns_that_name_only_some_classes_are_refused(solved, names):
    reference, graph, values = solved
    with pytest.raises(pr.InputError, match="each of the classes ant, cat, dog"):
        pr.compare(reference, graph, frame(values, names))


@pytest.mark.parametrize(
    ("classes", "names", "order"),
    [
        ([0, 1, 2], [2, 0, 1], ORDER),
        ([1, 2, 3], [3.0, 1.0, 2.0], ORDER),
        ([1, 2, 3], None, [0, 1, 2]),
        ([-1, 0, 1], ["1", "-1", "0"], ORDER),
        ([-1, 0, 1], None, [0, 1, 2]),
    ],
)
def test_classes_that_are_numbers(classes, names, order):
    sources = pr.Sources(LABELS.points, frame(LABELS.weights[:, order], names), classes)
    assert np.array_equal(sources.weights, LABELS.weights)


def test_positions_that_could_be_classes_are_refused():
    with pytest.raises(pr.InputError, match="may be positions or the classes"):
        pr.Sources(LABELS.points, frame(LABELS.weights, None), [2, 0, 1])


def test_sources_take_the_names_of_their_columns():
    indicators = pandas.get_dummies(["dog", "cat", "ant"])[NAMES]
    sources = pr.Sources.from_labels(LABELS.points, indicators)
    assert sources.ordered(LABELS.classes).weights == pytest.approx(LABELS.weights)


def test_the_solvers_sources_may_have_their_classes_in_another_order(solved):
    reference, graph, values = solved
    for given in (values, values[:, ORDER], frame(values[:, ORDER], NAMES)):
        comparison = pr.compare(reference, graph, given, sources=SHUFFLED)
        assert np.array_equal(comparison.values, values)
        assert comparison.findings == pr.compare(reference, graph, values).findings
    with pytest.raises(pr.InputError, match="classes differ"):
        pr.compare(reference, graph, values, sources=pr.Sources(LABELS.points, LABELS.weights, list("abc")))


def test_references_are_subtracted_class_by_class(solved):
    reference = solved[0]
    other = pr.solve(reference.problem.replace(sources=SHUFFLED), 1e-3)
    assert reference.norm(1, other) < 2e-3 * reference.norm(1)
    assert reference.norm(2, other, gradient=True) < np.inf  # The singularities cancel too.


@pytest.mark.parametrize("names", [["x1", "x2", "neg", "pos"], ["PC1", "PC2", "neg", "pos"], ["x1", "x2", "u"]])
def test_numbered_coordinates_are_not_taken_for_classes(names):
    assert match_columns(names, [0, 1]) is None
