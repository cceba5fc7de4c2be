"""A numba type for a fixed number of floats that are worked on at once, as an LLVM vector.

numba vectorises only whole loops. With this type an inner loop treats all points of a leaf, say, in one step, on
whatever vector registers the processor has. `+`, `-`, `*` and `/` take lanes or plain numbers on either side.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from . import plain_lanes
from .compiled import UNCOMPILED
from .plain_lanes import WIDTH as WIDTH


def intrinsic(definition: Callable[..., Any]) -> Any:
    """numba's intrinsic, or the function of the same name in `plain_lanes` if nothing is compiled."""
    return getattr(plain_lanes, definition.__name__) if UNCOMPILED else extending.intrinsic(definition)


class Lanes(types.Type):
    """`width` values of the type `number`, which is float64 or float32."""

    def __init__(self, width: int, number: Any = types.float64) -> None:
        self.width = width
        self.number = number
        super().__init__(f"Lanes({width}, {number})")


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, _vector(kind))


def _vector(kind: Lanes) -> ir.VectorType:
    return ir.VectorType(ir.DoubleType() if kind.number == types.float64 else ir.FloatType(), kind.width)


def _lane_numbers(numbers: range) -> ir.Constant:
    """The lanes that a shuffle picks."""
    return ir.Constant(ir.VectorType(ir.IntType(32), len(numbers)), list(numbers))


def _call(builder: Any, function: str, *vectors: Any) -> Any:
    """One of LLVM's own functions, lane by lane."""
    kind = vectors[0].type
    name = f"llvm.{function}.v{kind.count}{kind.element.intrinsic_name}"
    declared = cgutils.get_or_insert_function(builder.module, ir.FunctionType(kind, [kind] * len(vectors)), name)
    return builder.call(declared, vectors)


def _spread(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """The arguments as vectors, with each plain number repeated in every lane."""
    lanes = _common(*signature.args)
    first_lane = ir.IntType(32)(0)
    all_from_first = ir.Constant(ir.VectorType(ir.IntType(32), lanes.width), None)

    def repeated(value: Any, kind: Any) -> Any:
        number = context.cast(builder, value, kind, lanes.number)
        single = builder.insert_element(ir.Constant(_vector(lanes), None), number, first_lane)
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
_arithmetic(operator.truediv, "fdiv")


def _lanewise(result: Any, kinds: tuple[Any, ...], emit: Callable[..., Any]) -> Any:
    """The signature and the code of an intrinsic whose arguments are all spread over the lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *_spread(context, builder, signature, values))

    return result(*kinds), generate


def _address(context: Any, builder: Any, signature: Any, values: Any, lanes: Lanes) -> Any:
    """A pointer to the vector that starts at a flat index of a C-ordered array."""
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), _vector(lanes).as_pointer())


def _loading(array: Any, width: int) -> Any:
    if array.layout != "C" or not isinstance(array.dtype, types.Float):
        return None
    lanes = Lanes(width, array.dtype)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values, lanes), align=array.dtype.bitwidth // 8)

    return lanes(array, types.intp), generate


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """`WIDTH` lanes from a flat index on."""
    return _loading(array, WIDTH)


@intrinsic
def load_four(typing: Any, array: Any, index: Any) -> Any:
    """Four lanes from a flat index on."""
    return _loading(array, 4)


@intrinsic
def load_halves(typing: Any, array: Any, first: Any, second: Any) -> Any:
    """Half of the lanes from one flat index on, and the other half from another."""
    half = Lanes(WIDTH // 2)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        addresses = [_address(context, builder, signature, (values[0], index), half) for index in values[1:]]
        halves = [builder.load(address, align=8) for address in addresses]
        return builder.shuffle_vector(*halves, _lane_numbers(range(WIDTH)))

    return Lanes(WIDTH)(array, types.intp, types.intp), generate


@intrinsic
def store(typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Write the lanes from a flat index on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, signature, values, lanes), align=8)
        return context.get_dummy_value()

    return (types.none(array, types.intp, lanes), emit) if array.layout == "C" else None


@intrinsic
def zeros(typing: Any) -> Any:
    """Zero in every lane."""
    return Lanes(WIDTH)(), lambda *_: ir.Constant(_vector(Lanes(WIDTH)), None)


@intrinsic
def zeros_like(typing: Any, array: Any) -> Any:
    """Zero in every lane, in the precision of an array."""
    lanes = Lanes(WIDTH, array.dtype)
    return lanes(array), lambda *_: ir.Constant(_vector(lanes), None)


@intrinsic
def multiply_add(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a · b + c."""
    return _lanewise(_common(a, b, c), (a, b, c), lambda builder, *vectors: _call(builder, "fmuladd", *vectors))


@intrinsic
def absolute(typing: Any, a: Any) -> Any:
    """|a|."""
    return _lanewise(a, (a,), lambda builder, vector: _call(builder, "fabs", vector))


@intrinsic
def square_root(typing: Any, a: Any) -> Any:
    """√a."""
    return _lanewise(a, (a,), lambda builder, vector: _call(builder, "sqrt", vector))


@intrinsic
def total(typing: Any, a: Any) -> Any:
    """The sum of the lanes, by adding one half to the other until one is left."""

    def emit(builder: Any, vector: Any) -> Any:
        while (count := vector.type.count) > 1:
            lower = builder.shuffle_vector(vector, vector, _lane_numbers(range(count // 2)))
            upper = builder.shuffle_vector(vector, vector, _lane_numbers(range(count // 2, count)))
            vector = builder.fadd(lower, upper)
        return builder.extract_element(vector, ir.IntType(32)(0))

    return _lanewise(a.number, (a,), emit)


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


@intrinsic
def where_set(typing: Any, word: Any, a: Any) -> Any:
    """`a`, or a plain number, in the lanes whose bits are set, and 0 in the others."""
    lanes = Lanes(WIDTH)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = context.cast(builder, values[0], word, types.uint16)
        flags = builder.bitcast(bits, ir.VectorType(ir.IntType(1), WIDTH))
        nothing = ir.Constant(_vector(lanes), None)
        spread, _ = _spread(context, builder, lanes(a, lanes), (values[1], nothing))
        return builder.select(flags, spread, nothing)

    return lanes(word, a), generate


@intrinsic
def in_double(typing: Any, a: Any) -> Any:
    """Lanes of single precision as doubles."""
    lanes = Lanes(WIDTH)
    return lanes(a), lambda c, builder, s, values: builder.fpext(values[0], _vector(lanes))
