"""The axes to draw on."""

from typing import Any


def plane_axes(given: Any) -> Any:
    import matplotlib.pyplot as plt

    return plt.subplots(layout="constrained")[1] if given is None else given
