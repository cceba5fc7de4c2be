"""A numba type for a fixed number of floats that are worked on at once, as an LLVM vector.

numba vectorises only whole loops. With this type the graph's inner loops treat all points of a leaf in one step, on
whatever vector registers the processor has. `+`, `-` and `*` take lanes or plain numbers on either side.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from ...base.compiled import UNCOMPILED
from . import plain_lanes
from .plain_lanes import WIDTH as WIDTH


def intrinsic(definition: Callable[..., Any]) -> Any:
    """numba's intrinsic, or the function of the same name in `plain_lanes` if nothing is compiled."""
    return getattr(plain_lanes, definition.__name__) if UNCOMPILED else extending.intrinsic(definition)


class Lanes(types.Type):
    """`width` float64 values."""

    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"Lanes({width})")


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, _vector(kind.width))


def _vector(width: int) -> ir.VectorType:
    return ir.VectorType(ir.DoubleType(), width)


def _spread(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """The arguments as vectors, with each plain number repeated in every lane."""
    width = _common(*signature.args).width
    first_lane = ir.IntType(32)(0)
    all_from_first = ir.Constant(ir.VectorType(ir.IntType(32), width), None)

    def repeated(value: Any, kind: Any) -> Any:
        number = context.cast(builder, value, kind, types.float64)
        single = builder.insert_element(ir.Constant(_vector(width), None), number, first_lane)
        return builder.shuffle_vector(single, single, all_from_first)

    arguments = zip(values, signature.args, strict=True)
    return [value if isinstance(kind, Lanes) else repeated(value, kind) for value, kind in arguments]


def _common(*kinds: Any) -> Any:
    """The type of lanes among these types, if there is one."""
    return next((kind for kind in kinds if isinstance(kind, Lanes)), None)


def _arithmetic(function: Callable[..., Any], instruction: str) -> None:
    """Teach numba an operator on lanes, as one LLVM instruction."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return getattr(builder, instruction)(*_spread(context, builder, signature, values))

    type_callable(function)(lambda context: lambda a, b: _common(a, b))
    for kinds in ((Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)):
        lower_builtin(function, *kinds)(lower)


_arithmetic(operator.add, "fadd")
_arithmetic(operator.sub, "fsub")
_arithmetic(operator.mul, "fmul")


def _lanewise(result: Any, kinds: tuple[Any, ...], emit: Callable[..., Any]) -> Any:
    """The signature and the code of an intrinsic whose arguments are all spread over the lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *_spread(context, builder, signature, values))

    return result(*kinds), generate


def _address(context: Any, builder: Any, signature: Any, values: Any, width: int) -> Any:
    """A pointer to the vector that starts at a flat index of a C-ordered float64 array."""
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), _vector(width).as_pointer())


def _loading(array: Any, width: int) -> Any:
    if array.layout != "C" or array.dtype != types.float64:
        return None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values, width), align=8)

    return Lanes(width)(array, types.intp), generate


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """`WIDTH` lanes from a flat index on."""
    return _loading(array, WIDTH)


@intrinsic
def load_four(typing: Any, array: Any, index: Any) -> Any:
    """Four lanes from a flat index on."""
    return _loading(array, 4)


@intrinsic
def store(typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Write the lanes from a flat index on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, signature, values, lanes.width), align=8)
        return context.get_dummy_value()

    return (types.none(array, types.intp, lanes), emit) if array.layout == "C" else None


@intrinsic
def zeros(typing: Any) -> Any:
    """Zero in every lane."""
    return Lanes(WIDTH)(), lambda *_: ir.Constant(_vector(WIDTH), None)


@intrinsic
def multiply_add(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a · b + c."""

    def emit(builder: Any, *vectors: Any) -> Any:
        kind = vectors[0].type
        name = f"llvm.fmuladd.v{kind.count}f64"
        function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(kind, [kind] * 3), name)
        return builder.call(function, vectors)

    return _lanewise(_common(a, b, c), (a, b, c), emit)


@intrinsic
def choose(typing: Any, a: Any, b: Any, yes: Any, no: Any) -> Any:
    """`yes` where a < b, and `no` elsewhere, NaN included."""

    def emit(builder: Any, a: Any, b: Any, yes: Any, no: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", a, b), yes, no)

    kinds = (a, b, yes, no)
    return _lanewise(_common(*kinds), kinds, emit)


@intrinsic
def below(typing: Any, a: Any, b: Any) -> Any:
    """An integer with one bit for each lane, set where a < b."""

    def emit(builder: Any, a: Any, b: Any) -> Any:
        flags = builder.fcmp_ordered("<", a, b)
        bits = builder.bitcast(flags, ir.IntType(a.type.count))
        return builder.zext(bits, ir.IntType(64))

    return _lanewise(types.uint64, (a, b), emit)


@intrinsic
def count_bits(typing: Any, word: Any) -> Any:
    """The number of set bits."""
    return types.int64(types.uint64), lambda c, builder, s, values: builder.ctpop(values[0])


@intrinsic
def lowest_bit(typing: Any, word: Any) -> Any:
    """The position of the lowest set bit."""
    return types.uint64(types.uint64), lambda c, builder, s, values: builder.cttz(values[0], cgutils.true_bit)
