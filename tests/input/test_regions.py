"""Planar regions from shapely, WKT and GeoJSON, and domains as people publish them."""

import csv
import json
import os
from pathlib import Path

import numpy as np
import pytest
import shapely
from shapely.geometry import mapping

import poissonref as pr

FRAME = shapely.box(0, 0, 3, 3) - shapely.box(1, 1, 2, 2)
HALVES = [FRAME & shapely.box(0, 0, 1.5, 3), FRAME & shapely.box(1.5, 0, 3, 3)]
ISLANDS = shapely.MultiPolygon([FRAME, shapely.box(5, 0, 6, 2)])

REAL = Path(os.environ.get("POISSONREF_REAL_DOMAINS", "no folder"))
MANIFEST = (REAL / "manifest.tsv").read_text().splitlines() if REAL.is_dir() else []
PUBLISHED = list(csv.DictReader(MANIFEST, delimiter="\t"))
QUICK_CELLS = 10_000  # Larger ones take half a minute or more, and are left to scripts/real_domains.py.


def feature(geometry):
    return {"type": "Feature", "properties": {"name": "Côte"}, "geometry": geometry and mapping(geometry)}


def collection(*geometries):
    return {"type": "FeatureCollection", "features": list(map(feature, geometries))}


def read(tmp_path, content, encoding="utf-8"):
    is_wkt = isinstance(content, shapely.Geometry)
    path = tmp_path / ("a.wkt" if is_wkt else "a.geojson")
    path.write_text(content.wkt if is_wkt else json.dumps(content, ensure_ascii=False), encoding)
    return pr.read_domain(path)


@pytest.mark.parametrize(
    "content",
    [
        mapping(FRAME),
        feature(FRAME),
        feature(shapely.force_3d(FRAME, 35)),
        feature(shapely.MultiPolygon([FRAME])),
        collection(FRAME, None, shapely.Point(9, 9)),
        collection(*HALVES),
        shapely.MultiPolygon([FRAME]),
        shapely.GeometryCollection(HALVES),
    ],
)
def test_files_of_one_piece(tmp_path, content):
    domain = read(tmp_path, content)
    assert shapely.Polygon(domain.vertices, domain.holes).equals(FRAME)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_geojson_as_windows_saves_it(tmp_path, encoding):
    assert read(tmp_path, feature(FRAME), encoding).measure == pytest.approx(8)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (ISLANDS, "disconnected: it has 2 pieces. The largest has 80.0%.*keep one"),
        (collection(*ISLANDS.geoms), "disconnected: it has 2 pieces"),
        (collection(FRAME, shapely.Polygon([(0, 0), (1, 1), (1, 0), (0, 1)])), "self-intersection"),
        (collection(), "empty"),
        ({"type": "Topology"}, "TopoJSON"),
        ({"type": "Polygon"}, "coordinates"),
        ([1, 2], "no geometry"),
    ],
)
def test_refusals(tmp_path, content, message):
    with pytest.raises(pr.InputError, match=message):
        read(tmp_path, content)


@pytest.mark.parametrize("decimals", [6, 9, 15])
@pytest.mark.parametrize("angle", [17, 31, 50, 73])
def test_rounding_opens_no_wall_between_districts(tmp_path, angle, decimals):
    """The corners of the eastern districts lie on a side of the western one."""
    east = [shapely.box(1, low, 2, high) for low, high in [(0, 1), (1, 2.2), (2.2, 3)]]
    turned = shapely.affinity.rotate(shapely.GeometryCollection([shapely.box(0, 0, 1, 3), *east]), angle)
    districts = shapely.transform(turned, lambda x: (x + [2, 48]).round(decimals))
    domain = read(tmp_path, collection(*districts.geoms))
    assert shapely.Polygon(domain.vertices, domain.holes).length == pytest.approx(10, abs=1e-5)


def test_a_hairline_gap_that_is_no_rounding_is_refused_and_its_remedies_work():
    parts = [shapely.box(0, 0, 1, 1), shapely.box(1.000001, 0, 2, 1), shapely.box(0, 1, 2, 2)]
    with pytest.raises(pr.InputError, match=r"hairline gap at \(1.*0.5\)"):
        pr.Polygon.from_shapely(shapely.GeometryCollection(parts))
    slit = shapely.union_all(parts)
    assert shapely.Polygon(pr.Polygon.from_shapely(slit).vertices).length == pytest.approx(10)
    assert shapely.Polygon(pr.Polygon.from_shapely(slit.buffer(1e-3).buffer(-1e-3)).vertices).length < 8.01


@pytest.mark.parametrize("lift", [shapely.force_2d, shapely.force_3d])
def test_wkt_rectangles_that_are_no_mesh_count_as_their_union(tmp_path, lift):
    boxes = [shapely.box(0, 0, 2, 1), shapely.box(0, 1, 1, 2), shapely.box(1.5, 0.5, 3, 1)]
    assert read(tmp_path, lift(shapely.GeometryCollection(boxes))).measure == pytest.approx(3.5)


def test_geojson_positions_may_have_any_further_numbers(tmp_path):
    ring = [[0, 0, 5], [2, 0], [2, 1, None], [0, 1, 5, 1999], [0, 0, 5]]
    assert read(tmp_path, {"type": "MultiPolygon", "coordinates": [[], [ring]]}).measure == pytest.approx(2)


def test_a_shapely_polygon_is_a_domain():
    sources = pr.Sources([[0.5, 0.5], [2.5, 2]], [1, -1])
    assert pr.Problem(FRAME, sources).domain.same_as(pr.Polygon(FRAME.exterior.coords, [FRAME.interiors[0].coords]))
    assert pr.Mapped(FRAME, ["2*x", "y"]).measure == pytest.approx(16)
    tilted = shapely.Polygon([(0, 0, 0), (3, 0, 0), (3, 3, 1)])
    for geometry, message in [(ISLANDS, "2 pieces"), (FRAME.exterior, "no polygon"), (tilted, "heights")]:
        with pytest.raises(pr.InputError, match=message):
            pr.Problem(geometry, sources)


def test_a_long_coast_is_tiled_by_good_triangles_that_rounding_does_not_change():
    t = np.linspace(0, 2 * np.pi, 6000, endpoint=False)
    coast = (1 + 0.3 * np.sin(17 * t))[:, None] * np.column_stack([np.cos(t), np.sin(t)])
    lake = np.sqrt(0.1) * np.array([[-1, -1], [1, -0.9], [1, 1], [0.999, 1.001]])
    truth = shapely.Polygon(coast, [lake])
    polygon = pr.Polygon(coast, [lake])
    points, cells = polygon.triangulation(1)
    sides = points[polygon.boundary_vertices]
    assert polygon.measure == pytest.approx(truth.area, rel=1e-13)
    assert np.linalg.norm(sides[:, 0] - sides[:, 1], axis=1).sum() == pytest.approx(truth.length, rel=1e-13)
    z = (points @ [1, 1j])[cells]
    assert np.degrees(abs(np.angle((np.roll(z, 1, axis=1) - z) / (np.roll(z, -1, axis=1) - z)))).min() > 24.9
    assert np.array_equal(pr.Polygon(np.nextafter(coast, 2), [lake]).mesh.cells, cells)


@pytest.mark.parametrize("row", PUBLISHED, ids=[row["file"] for row in PUBLISHED])
@pytest.mark.slow
def test_published_domains_have_their_measure_and_reciprocity(row):
    domain = pr.read_domain(REAL / row["file"])
    assert domain.measure == pytest.approx(float(row["measure"]), rel=1e-9)
    if len(domain.mesh) <= QUICK_CELLS:
        z = domain.scattered(4)
        problem = pr.Problem(domain, pr.Sources(z, [[1, 0], [-1, 0], [0, 1], [0, -1]]))
        reference = pr.solve(problem)
        slack = 10 * reference.tol * abs(reference(problem.sample(2000))).mean()
        assert np.diff(reference(z[2:])[:, 0]) == pytest.approx(np.diff(reference(z[:2])[:, 1]), abs=slack)
