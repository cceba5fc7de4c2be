"""The numbers in an image or in a NumPy file."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np

from ...base.arrays import Array
from ...base.errors import InputError

MAX_VALUES = 2**25

_LUMA = np.array([299, 587, 114])  # Thousandths of red, green and blue in grey, as Pillow and ITU-R 601 have them.


def read_array(file: Path) -> Array:
    """The one array of a .npy file."""
    try:
        values = np.lib.format.open_memmap(file, "r")  # The size is known before anything is read.
    except (OSError, ValueError, EOFError, SyntaxError) as error:
        raise InputError(f"It is no whole array of numbers ({error}). Write it again with numpy.save.") from None
    _require_size(values.size)
    return np.array(values)


def read_image(file: Path) -> tuple[Array, int | None]:
    """The grey of each pixel as it is shown, in rows from the top, and that of white. An image of values has none."""
    from PIL import Image, ImageOps

    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning), Image.open(file) as raw:
            _require_size(raw.width * raw.height)
            if getattr(raw, "n_frames", 1) > 1:
                raise InputError(f"It has {raw.n_frames} frames. Save one of them, or all as a .npy array.")  # type: ignore[attr-defined]
            return _grey(ImageOps.exif_transpose(raw), raw.format)
    except InputError:
        raise
    except (OSError, ValueError, SyntaxError, EOFError, Image.DecompressionBombError) as error:
        raise InputError(
            f"It is no whole image in a format that is read ({str(error).rstrip('.')}). Save it as PNG, TIFF or .npy."
        ) from None


def _grey(image: Any, file_format: str | None) -> tuple[Array, int | None]:
    # Pillow's mode I stands for the 16-bit shades of a PNG or PGM, and otherwise for signed or 32-bit numbers.
    if image.mode == "F" or (image.mode == "I" and file_format not in ("PNG", "PPM")):
        return np.asarray(image, float), None
    if image.mode.startswith("I"):
        return np.asarray(image, float), 2**16 - 1
    pixels = np.asarray(image.convert("RGBA"))
    if pixels[..., 3].min() < 255:
        raise InputError("It has transparent pixels, whose shade depends on the background. Save it without them.")
    colours = pixels[..., :3]
    grey = colours @ _LUMA / _LUMA.sum()
    if not np.ptp(colours, axis=2).any():
        return grey, 255
    if image.convert("RGB").getcolors(2) is None or not np.ptp(grey):
        raise InputError(
            "It is neither grey nor in one dark and one light colour, so its values cannot be told. Save it in grey, "
            "as imsave does with cmap='gray', or save the values as a .npy array."
        )
    return 255.0 * (grey > grey.min()), 255


def _require_size(count: int) -> None:
    if count > MAX_VALUES:
        raise InputError(f"It has {count:,} values, past the limit of {MAX_VALUES:,}. Use a coarser grid.")
