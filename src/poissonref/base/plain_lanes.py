"""The functions of `lanes` in NumPy, for loops that run uncompiled under NUMBA_DISABLE_JIT. Lanes are short arrays."""

from typing import Any

import numpy as np

from .arrays import Array

WIDTH = 16
"""The lanes fill two to eight vector registers, which keeps the processor busy while each result is on its way."""


def load(array: Array, index: int) -> Array:
    return array.flat[int(index) : int(index) + WIDTH]


def load_four(array: Array, index: int) -> Array:
    return array.flat[int(index) : int(index) + 4]


def load_halves(array: Array, first: int, second: int) -> Array:
    return np.concatenate([array.flat[int(index) : int(index) + WIDTH // 2] for index in (first, second)])


def store(array: Array, index: int, lanes: Array) -> None:
    array.flat[int(index) : int(index) + len(lanes)] = lanes


def zeros() -> Array:
    return np.zeros(WIDTH)


def zeros_like(array: Array) -> Array:
    return np.zeros(WIDTH, array.dtype)


def multiply_add(a: Any, b: Any, c: Any) -> Any:
    return a * b + c


def absolute(a: Array) -> Array:
    return abs(a)


def square_root(a: Array) -> Array:
    return np.sqrt(a)


def total(a: Array) -> float:
    return a.sum()


def choose(a: Any, b: Any, yes: Any, no: Any) -> Array:
    return np.where(a < b, yes, no)


def below(a: Any, b: Any) -> np.uint64:
    return np.uint64(int.from_bytes(np.packbits(a < b, bitorder="little").tobytes(), "little"))


def count_bits(word: Any) -> int:
    return int(word).bit_count()


def lowest_bit(word: Any) -> np.uint64:
    return np.uint64((int(word) & -int(word)).bit_length() - 1)


def where_set(word: Any, a: Any) -> Array:
    return np.where(int(word) >> np.arange(WIDTH) & 1, a, 0.0)


def in_double(a: Array) -> Array:
    return a.astype(float)
