"""The form of every refusal of a mesh: the fault's name, where it is, and the remedy."""

import numpy as np

from ...base.arrays import Array, format_point
from ...base.errors import InputError

FACET_NAMES = {1: "point", 2: "edge", 3: "face"}


def refuse(fault: str, what: str, places: Array, remedy: str) -> InputError:
    """`what` has a {} for the centre of `places`."""
    centre = format_point(np.atleast_2d(places).mean(axis=0))
    return InputError(f"The mesh is {fault}: {what.format(centre)}. {remedy}")


def hanging(place: Array) -> InputError:
    return refuse(
        "non-conforming",
        "cells touch at {} without sharing a whole edge or face, as at a hanging node",
        place,
        "Mesh the parts together, so that neighbouring cells have the same nodes.",
    )
