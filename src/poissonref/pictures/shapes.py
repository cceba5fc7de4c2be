"""A domain by itself."""

from typing import Any

import numpy as np

from ..base.arrays import Array
from .axes import axes_to_use
from .colours import Palette
from .scenes import SEGMENTS, TRIANGLES, Shape, scene_for
from .space import Stage

FILL = "#d5e2f0"
EDGE = "0.2"


def draw_shape(domain: Shape, given: Any) -> Any:
    """A curve, a filled region, or the lit surface of what lies in space."""
    axes = axes_to_use(given, in_space=domain.ambient == 3)
    if domain.ambient > 3:
        scene = scene_for(domain, np.zeros((0, domain.ambient)))
        scene.paint(axes, np.zeros(len(scene.places), int), Palette(["the domain"], pale=True))
        return axes
    vertices, cells = domain.triangulation(SEGMENTS if domain.dim == 1 else TRIANGLES)
    if domain.ambient == 1:
        axes.plot(np.ravel(domain.bounds), [0, 0], "|-", color=EDGE)
        axes.set(xlabel="x", yticks=[])
        return axes

    stage = Stage(axes, domain.bounds)
    if domain.dim == 1:
        stage.cells(vertices[cells], colors=EDGE)
    elif domain.ambient == 2:
        stage.cells(vertices[cells], facecolors=FILL)
        stage.cells(domain.outline(TRIANGLES), colors=EDGE, linewidths=1)
    else:
        faces = vertices[cells] if domain.dim == 2 else domain.outline(5 * TRIANGLES)  # Most cells are inside.
        stage.cells(faces, _brightness(faces, stage.towards_viewer), cmap="Blues_r", clim=(-0.5, 1.3))
    stage.frame()
    return axes


def _brightness(faces: Array, towards_viewer: Array) -> Array:
    """From 0 to 1, in a light from above the viewer's shoulder. Both sides of a face are lit alike."""
    normals = np.cross(faces[:, 1] - faces[:, 0], faces[:, 2] - faces[:, 0])
    light = towards_viewer + np.array([-0.2, -0.1, 0.5])
    return abs(normals @ light) / np.linalg.norm(normals, axis=1) / np.linalg.norm(light)
