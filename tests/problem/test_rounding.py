"""The last bits of the input change neither a sample nor what a problem is taken to be."""

import json
from pathlib import Path

import numpy as np
import pytest
import shapely
from symmetric_cases import CASES, DOMAINS, by_an_ulp, circle, exactly, symmetric_problem, unit_samples

import poissonref as pr
from poissonref.base.ties import snapped

RELEASED = json.loads((Path(__file__).parents[1] / "data" / "sample-sums-0.1.0.json").read_text())


@pytest.mark.parametrize(("domain", "density"), CASES)
def test_the_same_seed_gives_the_same_sample(domain, density):
    problem = symmetric_problem(domain, density)
    nudged = symmetric_problem(domain, density, by_an_ulp(CASES.index((domain, density))))
    assert abs(unit_samples(nudged, [3808]) - unit_samples(problem, [3808])).max() < 1e-9
    assert nudged.fingerprint == problem.fingerprint


@pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) >= "2.5.0", reason="its binomial draws differ now and then")
@pytest.mark.parametrize(("domain", "density", "sums"), RELEASED)
def test_ordinary_samples_are_those_that_the_first_release_drew(domain, density, sums):
    assert unit_samples(symmetric_problem(domain, density)).sum(axis=0) == pytest.approx(sums, abs=1e-8)


def test_snapping_keeps_typed_numbers_and_is_steady_at_halves():
    typed = np.array([[0.3, -0.495], [1.234567, 2.0]])
    assert np.array_equal(snapped(typed, detail=1), typed)
    halves = np.arange(1025)[:, None] / 1024  # Their decimals end in 5, where ordinary rounding is a tie.
    assert np.array_equal(snapped(by_an_ulp(0)(halves), detail=1), snapped(halves, detail=1))


@pytest.mark.parametrize("count", [7, 400])
def test_a_polygon_keeps_its_true_outline(count):
    outline = circle(count, phase=0.1) * [np.pi, 1]
    polygon, truth = pr.Polygon(outline), shapely.Polygon(outline)
    rim = polygon.triangulation(1)[0][np.unique(polygon.boundary_vertices)]
    assert polygon.measure == pytest.approx(truth.area, rel=1e-13)
    assert shapely.distance(shapely.points(rim), truth.boundary).max() < 1e-14
    assert np.array_equal(pr.Polygon(by_an_ulp(0)(outline)).mesh.cells, polygon.mesh.cells)


@pytest.mark.parametrize(
    "density", ["1.05 + sin(20*pi*x)*sin(20*pi*y)", "0.1 + exp(-2000*(hypot(x - 0.5, y - 0.5) - 0.3)^2)"]
)
def test_rounding_does_not_choose_between_mirror_images_of_a_feature(density):
    def sample(nudge):
        sources = pr.Sources([[0.1, 0.2], [0.7, 0.4]], [1, -1])
        return unit_samples(pr.Problem(DOMAINS["ell"](nudge), sources, density), [3808])

    assert abs(sample(by_an_ulp(0)) - sample(exactly)).max() < 1e-9
