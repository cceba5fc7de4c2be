import pickle

import numpy as np
import pytest
import shapely

import poissonref as pr

ELL = np.array([[0, 0], [2, 0], [2, 1], [1, 1], [1, 2], [0, 2]])
SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])


def star(radii):
    t = np.linspace(0, 2 * np.pi, len(radii), endpoint=False)
    return np.column_stack([radii * np.cos(t), radii * np.sin(t)])


def spiral():
    t = np.linspace(1, 30, 300)
    arms = [np.column_stack([(t + gap) * np.cos(t), (t + gap) * np.sin(t)]) for gap in (0, 1)]
    return np.concatenate([arms[0], arms[1][::-1]])


def angles(polygon):
    mesh = polygon.to_arrays()
    z = (mesh["points"] @ [1, 1j, 0])[mesh["cells"]]
    return np.degrees(abs(np.angle((np.roll(z, 1, axis=1) - z) / (np.roll(z, -1, axis=1) - z))))


@pytest.mark.parametrize(
    ("rings", "most"),
    [
        ([ELL], 24),
        ([ELL[::-1] * 1e-9], 24),
        ([ELL + 1e9], 24),
        ([np.r_[ELL, ELL[:1] + 1e-16]], 24),
        ([SQUARE * [2, 1], SQUARE * 0.4 + [0.8, 0.3]], 40),
        ([SQUARE * [300, 1]], 600),
        ([spiral()], 2000),
        ([star(np.ones(1000))], 5000),
        ([star(np.full(20, 3)), star(np.full(30, 0.5)) + 1, star(np.full(5, 1e-4))], 800),
        ([[[0, 0], [1, 0], [1, 0.5], [0.3, 0.5 + 1e-7], [1, 0.5 + 2e-7], [1, 1], [0, 1]]], 30),
        ([[[0, 0], [1, 0], [1, 1 - 1e-8], [1 - 1e-8, 1], [0, 1]]], 200),
    ],
)
def test_meshes_are_coarse_and_well_shaped(rings, most):
    polygon = pickle.loads(pickle.dumps(pr.Polygon(rings[0], rings[1:])))
    assert polygon.measure == pytest.approx(shapely.Polygon(rings[0], rings[1:]).area, rel=1e-10)
    assert 6 <= len(angles(polygon)) <= most
    assert angles(polygon).min() >= 25 - 1e-6


@pytest.mark.parametrize("vertices", [SQUARE * [1e6, 1], [[0, 0], [1, 0], [0.9, 0.002]]])
def test_what_cannot_be_well_shaped_still_has_no_flat_angle(vertices):
    assert angles(pr.Polygon(vertices)).max() < 135


@pytest.mark.parametrize("seed", range(25))
def test_random_polygons_are_tiled_conformingly(seed):
    rng = np.random.default_rng(seed)
    outer = star(rng.uniform(0.3, 1, rng.integers(5, 60))) * [1, 10 ** rng.uniform(0, 1.5)]
    holes = [star(rng.uniform(0.02, 0.1, 7)) + [shift, 0] for shift in (-0.11, 0.11)][: seed % 3]
    polygon, truth = pr.Polygon(outer, holes), shapely.Polygon(outer, holes)
    points, cells = polygon.triangulation(1)
    roots, opposite = polygon.boundary_facets
    edges = points[cells[roots][np.arange(3) != opposite[:, None]].reshape(-1, 2)]
    assert polygon.measure == pytest.approx(truth.area, rel=1e-12)
    assert np.linalg.norm(edges[:, 0] - edges[:, 1], axis=1).sum() == pytest.approx(truth.length, rel=1e-12)
    probes = rng.uniform(*polygon.bounds, (200, 2))
    assert (polygon.contains(probes) == shapely.contains_xy(truth, probes)).all()
    assert angles(polygon).max() < 140


@pytest.mark.parametrize(
    ("vertices", "holes", "message"),
    [
        (SQUARE[[0, 1, 3, 2]], [], r"self-intersection at \(0.5, 0.5\)"),
        (SQUARE, [SQUARE + 2], "hole lies outside"),
        (SQUARE, [[[0, 0.5], [0.5, 0.4], [0.5, 0.6]]], r"non-manifold.*\(0, 0.5\)"),
        (SQUARE, SQUARE / 2 + 0.25, "Hole 0"),
        (SQUARE, 3, "list of polygons"),
        ([[0, 0], [1, 1], [0, 0]], [], "degenerate"),
        ([], [], "degenerate"),
        ([[0, 0], [1, 0], [2, 1e-15]], [], "degenerate"),
        (np.eye(3), [], r"shape \(n, 2\)"),
        (star(np.ones(100_001)), [], "limit"),
    ],
)
def test_refusals(vertices, holes, message):
    with pytest.raises(pr.InputError, match=message):
        pr.Polygon(vertices, holes)
