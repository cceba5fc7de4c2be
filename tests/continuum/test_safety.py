"""The safety constants of the estimate, each with a problem that needs it."""

import numpy as np
import pytest
import shapely
from single_rounds import broken_source, corner, crossing, in_the_disk, layer, short_dipole

import poissonref as pr
from poissonref.continuum.adapt import roughness
from poissonref.continuum.adapt.subtracting import SubtractingAttempt
from poissonref.continuum.equation import Equation

SQUARED = (2, 2)  # The usual limit.
HIDDEN_WALL = (layer, "interval", "wall", 0.5976, 1e-5, 0.024, SQUARED, 8, 6)
LEAKING_WALL = (layer, "square", "bump", 0.6651, 1.1e-4, 0.006, SQUARED, 400, 4)
STEEP_STEP = (layer, "square", "step", 0.5688, 3.2e-4, 59.0, SQUARED, 8, 6)

# The constant, the value that switches it off, and the problem.
NEEDED = [
    ("attempt.DEGREE_GAPS", (1, 1, 1), (layer, "interval", "bump", 0.5, 0.083, 2, SQUARED, 2, 8)),
    ("subtracting._LOWER_QUADRATURE", 1, (in_the_disk, [[0.3, 0.2], [0.300037, 0.2]], 48, 6, 1.7e-4)),
    ("attempt._CORNER_SAFETY", 1, (corner, 6.25, 32, 9)),
    ("attempt._JUNCTION_SAFETY", 1, (crossing, 5, 200, 4)),
    ("subtracting._WALL_SAFETY", (0, 0, 0), (in_the_disk, [[-0.9789, -0.1903], [-0.3, 0.4]], 48, 10)),
    ("attempt.ROUNDING", 0, (short_dipole, 1.5e-9)),
    ("bracket._LINEAR", np.inf, STEEP_STEP),
    ("junctions._JUMP", np.inf, (crossing, 13, 48, 4)),
    ("means._GARBLED", np.inf, (layer, "interval", "notch", 0.3134, 0.0067, 0.05, SQUARED, 32, 4)),
    ("means._NOISE", 1, HIDDEN_WALL),
    ("roughness._NEGLIGIBLE", np.inf, HIDDEN_WALL),
    ("roughness._QUADRATURE", 0, (broken_source, 0.3428, 1, 32, 9)),
]


@pytest.mark.parametrize(("constant", "off", "case"), NEEDED, ids=[row[0] for row in NEEDED])
def test_the_estimate_covers_the_error_with_the_constant_and_not_without(constant, off, case, monkeypatch):
    make, *arguments = case
    one_round = make(*arguments)
    assert one_round.error_over_estimate() < 1
    monkeypatch.setattr(f"poissonref.continuum.adapt.{constant}", off)
    assert one_round.error_over_estimate() > 1


@pytest.mark.parametrize(("constant", "off"), [("means._STRONG", np.inf), ("means._THIN", 0), ("roughness._BESIDE", 0)])
def test_a_sealed_wall_keeps_the_estimate_at_twice_the_error(constant, off, monkeypatch):
    """A wall that leaks where it clips a cell uses up the room that the noise of its sample needs."""
    one_round = layer(*LEAKING_WALL[1:])
    assert one_round.error_over_estimate() < 0.5
    monkeypatch.setattr(f"poissonref.continuum.adapt.{constant}", off)
    assert one_round.error_over_estimate() > 0.5


def test_the_bound_on_a_hidden_channel_holds_in_nearly_every_cell(monkeypatch):
    """A channel conducts like its weakest cell, so a bound that is right on average would not do.

    This fails without `means._BREAKS`, and if the survey's choice of boxes falls in with the direction of the channel.
    """
    at, width, height = 0.4321, 3e-4, 100
    density = f"1 + {(height - 1) / 2}*(sign(x - {at}) - sign(x - {at + width}))"
    problem = pr.Problem(pr.Box([0, 0], [1, 1]), pr.Measure(density="cos(pi*y)"), density)
    mesh = problem.domain.mesh.even(2000)
    found = []
    monkeypatch.setattr(
        "poissonref.continuum.adapt.attempt.density_roughness",
        lambda *arguments: found.append(roughness.density_roughness(*arguments)) or found[-1],
    )
    SubtractingAttempt(Equation(problem, 0, "biweight"), mesh, 3, 1e-3, 1e-6, 0.0)
    _, along = found[0].bounds

    cells = shapely.polygons(problem.domain.from_unit(mesh.points)[mesh.cells])
    filled = shapely.area(shapely.intersection(cells, shapely.box(at, 0, at + width, 1))) / shapely.area(cells)
    crossed = filled > filled.max() / 4
    true = 1 + filled[crossed] * (height**2 - 1)
    assert np.mean(along.of(np.ones((len(mesh), 1)))[crossed, 0] >= true) > 0.9


def test_a_dipole_across_a_long_strip():
    length = 1000
    problem = pr.Problem(pr.Box([0, 0], [length, 1]), pr.Sources([[500, 0.2], [500, 0.9]], [1, -1]))
    reference = pr.solve(problem, 3e-3)
    far = reference([[0, 0.5], [length, 0.5]])  # There u is zero.
    assert abs(far).mean() * length < reference.error_estimate * reference.norm(1)


def test_a_very_loose_tolerance_still_holds():
    l_shape = pr.Polygon([[0, 0], [2, 0], [2, 1], [1, 1], [1, 2], [0, 2]])
    problem = pr.Problem(l_shape, pr.Sources([[1.001, 1], [1, 1.001]], [1, -1]))
    loose, tight = pr.solve(problem, 0.3), pr.solve(problem, 1e-3)
    assert tight.norm(1, loose) < 0.3 * tight.norm(1)
