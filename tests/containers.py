"""The containers in which numbers reach the package."""

import io

import numpy as np
import pandas


class Tensor:
    """As much of a PyTorch tensor as matters: its type is not NumPy's, and it gives up its numbers once detached."""

    dtype = "torch.float32"

    def __init__(self, values, requires_grad=True):
        self._values = np.asarray(values)
        self.shape = self._values.shape
        self.requires_grad = requires_grad

    def detach(self):
        return Tensor(self._values, requires_grad=False)

    def __array__(self, dtype=None, copy=None):
        if self.requires_grad:
            raise RuntimeError("Can't call numpy() on Tensor that requires grad.")
        return np.asarray(self._values, dtype)

    def __iter__(self):
        return (Tensor(row, self.requires_grad) for row in self._values)


def frame(values):
    return pandas.DataFrame(values) if values.ndim == 2 else pandas.Series(values)


def through_text(values):
    text = pandas.DataFrame(values).to_csv(index=False, header=False)
    return np.loadtxt(io.StringIO(text), delimiter=",").reshape(values.shape)


EXACT = {
    "array": np.asarray,
    "big-endian": lambda values: values.astype(">f4"),
    "cast back": lambda values: values.astype(float),
    "list": lambda values: values.tolist(),
    "frame": frame,
    "tensor": Tensor,
}
"""Each takes a float32 array."""

ALL = EXACT | {"text": through_text}
