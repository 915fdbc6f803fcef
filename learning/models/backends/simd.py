"""Eight numbers that the processor works on at once, as a type for numba's kernels.

Left to itself, the compiler vectorises a short loop only behind checks for overlapping arrays, and
those cost more than the arithmetic. LLVM maps this type onto the widest registers that it finds.
Nothing here checks bounds.
"""

import math
from collections.abc import Callable
from functools import wraps
from typing import Any, NewType

from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.extending import intrinsic, models, register_model

TILE = 8
"""The samples that are simulated side by side, one in each element of a vector."""

Vector = NewType("Vector", object)

_VECTOR = ir.VectorType(ir.DoubleType(), TILE)
INTEGER = ir.IntType(64)
_BITS = ir.VectorType(INTEGER, TILE)
_EXPONENT = 0x7FF << 52
_LOG_TWO = 0.6931471803691238, 1.9082149292705877e-10
"""In two parts, of which the first times a small whole number is exact."""
_CACHE_LINE = 64
_MAY_FUSE = ("contract",)


class _VectorType(types.Type):  # type: ignore[misc]
    pass


_vector = _VectorType("Vector")
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def instruction(result: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Make a function for kernels of one that emits LLVM code.

    Kernels call it without the `builder`. Arrays must be contiguous, and reach it as pointers.
    """

    def define(emit: Callable[..., Any]) -> Callable[..., Any]:
        def generate(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
            values = [
                context.make_array(kind)(context, builder, value).data
                if isinstance(kind, types.Array)
                else value
                for kind, value in zip(signature.args, packed, strict=True)
            ]
            return emit(builder, *values)

        @wraps(emit)
        def typed(_: Any, *arguments: Any) -> Any:
            are_plain = all(
                each.layout == "C" for each in arguments if isinstance(each, types.Array)
            )
            return (result(*arguments), generate) if are_plain else None

        function: Callable[..., Any] = intrinsic(typed)
        return function

    return define


def emit_plus_product(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """a + b·c."""
    return builder.fadd(a, builder.fmul(b, c, flags=_MAY_FUSE), flags=_MAY_FUSE)


def emit_load(builder: Any, array: Any, offset: Any) -> Any:
    """Eight entries in a row."""
    return builder.load(_address(builder, array, offset), align=8, typ=_VECTOR)


def emit_store(builder: Any, array: Any, offset: Any, value: Any) -> None:
    """The reverse of a load."""
    builder.store(value, _address(builder, array, offset), align=8)


def emit_prefetch(builder: Any, array: Any, offset: Any) -> None:
    """A hint that an entry will be read soon."""
    address = builder.bitcast(builder.gep(array, [offset]), ir.IntType(8).as_pointer())
    arguments = [address, *map(ir.IntType(32), (0, 2, 1))]  # To read, into level two, as data.
    kind = ir.FunctionType(ir.VoidType(), [each.type for each in arguments])
    builder.call(builder.module.declare_intrinsic("llvm.prefetch", fnty=kind), arguments)


def _address(builder: Any, array: Any, offset: Any) -> Any:
    return builder.bitcast(builder.gep(array, [offset]), _VECTOR.as_pointer())


plus_product = instruction(_vector)(emit_plus_product)
load = instruction(_vector)(emit_load)
store = instruction(types.void)(emit_store)


@instruction(types.void)
def keep_short(builder: Any) -> None:
    """Begins a kernel whose loops the compiler should not unroll, which only takes it time."""
    builder.function.attributes.add("optsize")


@instruction(types.CPointer(types.float64))
def aligned(builder: Any, array: Any, offset: Any) -> Any:
    """A pointer to the first cache line from `offset` on, which is less than a vector away."""
    pointer = builder.gep(array, [offset])
    gap = builder.and_(builder.neg(builder.ptrtoint(pointer, INTEGER)), INTEGER(_CACHE_LINE - 1))
    return builder.gep(pointer, [builder.udiv(gap, INTEGER(8))])


@instruction(types.CPointer(types.float64))
def beyond(builder: Any, array: Any, offset: Any) -> Any:
    """A pointer to the entry at `offset`, which is quicker to compile and to make than a view."""
    return builder.gep(array, [offset])


@instruction(types.CPointer(types.int64))
def integers(builder: Any, table: Any, offset: Any) -> Any:
    """`beyond`, for a table of integers."""
    return builder.gep(table, [offset])


@instruction(_vector)
def gather(builder: Any, table: Any, rows: Any, column: Any) -> Any:
    """A column's entries, where `rows` is (first, last, width). The last fills what is left."""
    first, last, width = (builder.extract_value(rows, place) for place in range(3))
    vector = ir.Constant(_VECTOR, None)
    for element in range(TILE):
        row = builder.add(first, first.type(element))
        row = builder.select(builder.icmp_signed("<", row, last), row, last)
        entry = builder.load(builder.gep(table, [builder.add(builder.mul(row, width), column)]))
        vector = builder.insert_element(vector, entry, ir.IntType(32)(element))
    return vector


@instruction(_vector)
def spread(builder: Any, number: Any) -> Any:
    """One number in every element."""
    first = builder.insert_element(ir.Constant(_VECTOR, None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(
        first, first, ir.Constant(ir.VectorType(ir.IntType(32), TILE), None)
    )


@instruction(_vector)
def times(builder: Any, a: Any, b: Any) -> Any:
    """a·b."""
    return builder.fmul(a, b)


@instruction(_vector)
def at_least(builder: Any, a: Any, b: Any) -> Any:
    """The larger of a and b. Where a is not a number, it stays so."""
    return builder.select(builder.fcmp_ordered("<", a, b), b, a)


@instruction(_vector)
def exponential(builder: Any, x: Any) -> Any:
    """eˣ to within rounding, for |x| < 700. It is 2ⁿ × Taylor's series at x − n·ln 2."""

    def each(number: float) -> Any:
        return ir.Constant(_VECTOR, [number] * TILE)

    # Adding this rounds to a whole number, and leaves that plus 1023 in the lowest bits.
    rounder = each(1.5 * 2**52 + 1023)
    rounded = emit_plus_product(builder, rounder, x, each(1 / math.log(2)))
    for part in _LOG_TWO:
        x = emit_plus_product(builder, x, builder.fsub(rounder, rounded), each(part))
    series = each(0.0)
    for power in range(13, -1, -1):
        series = emit_plus_product(builder, each(1 / math.factorial(power)), series, x)
    exponent = builder.shl(builder.bitcast(rounded, _BITS), ir.Constant(_BITS, [52] * TILE))
    return builder.fmul(series, builder.bitcast(exponent, _VECTOR))


@instruction(_vector)
def inverse(builder: Any, a: Any) -> Any:
    """1/a."""
    return builder.fdiv(ir.Constant(_VECTOR, [1.0] * TILE), a)


@instruction(_vector)
def rough_inverse_root(builder: Any, a: Any) -> Any:
    """A power of two near 1/√a. Multiplying by it rounds nothing."""
    halved = builder.lshr(builder.bitcast(a, _BITS), ir.Constant(_BITS, [1] * TILE))
    # An exponent is stored plus 1023, so its negated half is stored as 1.5 × 1023 less this.
    negated = builder.sub(ir.Constant(_BITS, [3 * 1023 << 51] * TILE), halved)
    return builder.bitcast(builder.and_(negated, ir.Constant(_BITS, [_EXPONENT] * TILE)), _VECTOR)


@instruction(types.boolean)
def any_above(builder: Any, a: Any, b: Any) -> Any:
    """Whether a > b in any element."""
    flags = builder.bitcast(builder.fcmp_ordered(">", a, b), ir.IntType(TILE))
    return builder.icmp_unsigned("!=", flags, flags.type(0))


@instruction(types.int64)
def trailing_zeros(builder: Any, number: Any) -> Any:
    """The place of a positive number's lowest set bit."""
    return builder.cttz(number, ir.IntType(1)(1))


@instruction(types.int64)
def parity(builder: Any, number: Any) -> Any:
    """1 if an odd count of a number's bits are set, and otherwise 0."""
    return builder.and_(builder.ctpop(number), number.type(1))
