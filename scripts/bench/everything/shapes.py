"""Domains that the package meshes itself."""

from pathlib import Path

import contourpy
import inputs
import mesh_inputs
import numpy as np
import shapely
from row import Row

import poissonref as pr

triangles = shapely.constrained_delaunay_triangles


def star(n):
    angle = np.linspace(0, 2 * np.pi, n, endpoint=False)
    outline = (1 + 0.3 * np.sin(17 * angle))[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
    return lambda: pr.Polygon(outline), lambda: triangles(shapely.Polygon(outline))


def lakes(n):
    """Each lake has 33 vertices."""
    holes = shapely.buffer(shapely.points(0.1 + 0.8 * inputs.uniform(n // 33)), 0.5 / n**0.5)
    region = shapely.box(0, 0, 1, 1) - shapely.union_all(holes)
    return lambda: pr.Polygon.from_shapely(region), lambda: triangles(region)


def coast(n):
    path = Path("coast.wkt")
    path.write_text(shapely.Polygon(inputs.coast(n)).wkt)
    return lambda: pr.read_domain(path), lambda: triangles(shapely.from_wkt(path.read_text()))


def districts(n):
    cells = shapely.voronoi_polygons(shapely.multipoints(2 * inputs.uniform(n) - 1)).geoms
    parts = shapely.get_parts(shapely.intersection(cells, shapely.Polygon(inputs.coast(n))))
    path = Path("districts.geojson")
    path.write_text(shapely.to_geojson(shapely.multipolygons(parts[~shapely.is_empty(parts)])))

    def joined():
        return triangles(shapely.union_all(shapely.from_geojson(path.read_text()).geoms))

    return lambda: pr.read_domain(path), joined


def traced(level):
    """The region where a function of x and y is negative, from a million points. It is good to about 1e-6."""
    x, y = (1.4 * z - 0.2 for z in inputs.grid(10**6))
    *holes, outline = sorted(contourpy.contour_generator(x, y, level(x, y)).lines(0), key=len)
    return triangles(shapely.Polygon(outline, holes))


def holes(n):
    centres = inputs.disc_centres(n)

    def level(x, y):
        highest = (x - 0.5) ** 4 + (y - 0.5) ** 4 - 0.13
        for (a, b), radius in zip(*centres, strict=True):
            highest = np.maximum(highest, radius**2 - (x - a) ** 2 - (y - b) ** 2)
        return highest

    return lambda: inputs.perforated(n).measure, lambda: traced(level)


def flower(n):
    def level(x, y):
        return np.hypot(x - 0.5, y - 0.5) - 0.5 - 0.05 * np.cos(n * np.arctan2(y - 0.5, x - 0.5))

    return lambda: pr.Implicit(lambda x: level(*x.T), [-0.2, -0.2], [1.2, 1.2]).measure, lambda: traced(level)


def facetted(image):
    """A flat mesh of 50,000 cells on the image of the unit square."""
    points, cells = mesh_inputs.even(50_000)
    return lambda: pr.Mesh(np.column_stack(image(*points.T)), cells)


def roll(n):
    def image(s, t):
        angle = 4.5 + n * np.pi * s
        return angle * np.cos(angle), 21 * t, angle * np.sin(angle)

    return lambda: inputs.swiss_roll(n).measure, facetted(image)


def corrugated_tube(n):
    def image(s, t):
        radius = 1 + 0.05 * np.sin(n * t)
        return radius * np.cos(2 * np.pi * s), radius * np.sin(2 * np.pi * s), 3 * t

    return lambda: pr.Mapped(inputs.SQUARE, lambda x: np.column_stack(image(*x.T))).measure, facetted(image)


def rows():
    read = "shapely's reader and triangles"
    yield Row("`Polygon`, 17 arms", 1000, "vertices", "shapely's triangles", star)
    yield Row("`Polygon.from_shapely`, with lakes", 500, "vertices", "shapely's triangles", lakes)
    yield Row("`read_domain`, a rough coast in WKT", 2000, "vertices", read, coast)
    yield Row("`read_domain`, districts in GeoJSON", 200, "districts", read, districts)

    contour = "a contour on a million points, and its triangles"
    yield Row("`Implicit`, a condition", 2, "holes", contour, holes)
    yield Row("`Implicit`, a callable", 2, "petals", contour, flower)

    flat = "`Mesh` of 50,000 flat cells"
    yield Row("`Mapped`, a swiss roll", 1, "half turns", flat, roll)
    yield Row("`Mapped`, a callable whose ends are glued", 2, "radians of ripples", flat, corrugated_tube)
