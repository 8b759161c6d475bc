"""A vector type for Numba, so that a kernel written for one problem solves `WIDTH` at once.

A value of type `Lanes` holds `WIDTH` doubles and has the usual arithmetic. Each operation becomes
the processor's vector instruction; nothing is left to the auto-vectoriser. Only `total` mixes
lanes, so without it a problem's answer does not depend on its neighbours.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

Lanes: TypeAlias = Any
"""`WIDTH` doubles. Exists in compiled code only."""
Row: TypeAlias = Any
"""A pointer to consecutive `Lanes`, indexed like an array. Exists in compiled code only."""

WIDTH = 8
"""One AVX-512 register; the compiler splits it on other processors.

With AVX2, 4 makes the inference of long series a quarter faster, and CYCLOPS up to 60% slower.
"""
TABLE_BITS = 7
"""A table for `look_up` has 2**TABLE_BITS evenly spaced entries between two powers of two."""

_REAL = ir.VectorType(ir.DoubleType(), WIDTH)
_WHOLE = ir.VectorType(ir.IntType(64), WIDTH)
_FUSE = ("contract",)
_MANTISSA_BITS = 52


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name=f"Lanes{WIDTH}")


_LANES = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _LanesType) -> None:
        super().__init__(manager, kind, _REAL)


def allocate(length: int) -> NDArray[np.float64]:
    """Return uninitialised memory for `length` values, aligned as `row` requires."""
    raw = np.empty((length + 1) * WIDTH)
    skip = -raw.ctypes.data % (8 * WIDTH) // 8
    return raw[skip : skip + length * WIDTH].reshape(length, WIDTH)


def padded(matrix: NDArray[np.float64]) -> NDArray[np.float64]:
    """A copy with columns of zeros added, up to a multiple of `WIDTH`."""
    rows, columns = matrix.shape
    wider = np.zeros((rows, -(-columns // WIDTH) * WIDTH))
    wider[:, :columns] = matrix
    return wider


def _real(value: float) -> ir.Constant:
    return ir.Constant(_REAL, [value] * WIDTH)


def _whole(value: int) -> ir.Constant:
    return ir.Constant(_WHOLE, [value] * WIDTH)


def _spread(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    if isinstance(value.type, ir.VectorType):
        return value
    empty = ir.Constant(ir.VectorType(value.type, WIDTH), ir.Undefined)
    first = builder.insert_element(empty, value, ir.IntType(32)(0))
    zeros = ir.Constant(ir.VectorType(ir.IntType(32), WIDTH), None)
    return builder.shuffle_vector(first, empty, zeros)


def _call(builder: ir.IRBuilder, name: str, returns: ir.Type, *args: ir.Value) -> ir.Value:
    signature = ir.FunctionType(returns, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)


def _operation(returns: Any = _LANES) -> Callable[[Callable[..., ir.Value]], Any]:
    """Turn a function that emits instructions into one that kernels call with lanes or floats."""

    def decorate(emit: Callable[..., ir.Value]) -> Any:
        def lower(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
            return emit(builder, *(_spread(builder, arg) for arg in args))

        def typer(context: Any) -> Any:
            return lambda a, b=None, c=None, d=None: returns

        type_callable(emit)(typer)
        lower_builtin(emit, types.VarArg(types.Any))(lower)
        return emit

    return decorate


def _arithmetic(instruction: str, *operators: Any) -> None:
    def lower(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        left, right = (_spread(builder, arg) for arg in args)
        return getattr(builder, instruction)(left, right, flags=_FUSE)

    pairs = [(_LANES, _LANES), (_LANES, types.float64), (types.float64, _LANES)]
    for function in operators:
        type_callable(function)(lambda _: lambda a, b: _LANES if (a, b) in pairs else None)
        for pair in pairs:
            lower_builtin(function, *pair)(lower)


_arithmetic("fadd", operator.add, operator.iadd)
_arithmetic("fsub", operator.sub, operator.isub)
_arithmetic("fmul", operator.mul, operator.imul)
_arithmetic("fdiv", operator.truediv)


def _larger(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _polynomial(builder: ir.IRBuilder, x: ir.Value, coefficients: list[float]) -> ir.Value:
    value = _real(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        value = builder.fadd(builder.fmul(value, x, flags=_FUSE), _real(coefficient), flags=_FUSE)
    return value


@_operation()
def every(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    """The same float in every lane."""
    return value


@_operation()
def larger(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    """The larger of two values."""
    return _larger(builder, a, b)


@_operation()
def if_above(
    builder: ir.IRBuilder, a: ir.Value, b: ir.Value, then: ir.Value, otherwise: ir.Value
) -> ir.Value:
    """`then` where a > b, and `otherwise` elsewhere."""
    return builder.select(builder.fcmp_ordered(">", a, b), then, otherwise)


@_operation(types.boolean)
def any_above(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    """Whether a > b in any lane."""
    mask = builder.bitcast(builder.fcmp_ordered(">", a, b), ir.IntType(WIDTH))
    return builder.icmp_unsigned("!=", mask, ir.IntType(WIDTH)(0))


@_operation(types.float64)
def total(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
    """The sum of the lanes, always in the same order."""
    for half in (WIDTH >> k for k in range(1, WIDTH.bit_length())):
        picks = ir.VectorType(ir.IntType(32), half)
        low, high = (ir.Constant(picks, list(range(at, at + half))) for at in (0, half))
        x = builder.fadd(builder.shuffle_vector(x, x, low), builder.shuffle_vector(x, x, high))
    return builder.extract_element(x, ir.IntType(32)(0))


@_operation()
def sqrt(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
    """The square root."""
    return _call(builder, f"llvm.sqrt.v{WIDTH}f64", _REAL, x)


@_operation()
def copysign(builder: ir.IRBuilder, size: ir.Value, sign: ir.Value) -> ir.Value:
    """The first value with the sign of the second."""
    return _call(builder, f"llvm.copysign.v{WIDTH}f64", _REAL, size, sign)


@_operation()
def decay(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
    """exp(x) for x <= 0, within 1e-14. Floored at 2**-60, which keeps subnormal numbers away."""
    power = _larger(builder, builder.fmul(x, _real(1 / math.log(2))), _real(-60.0))
    # Adding this constant rounds to a whole number and leaves that in the low bits.
    rounder = _real(1.5 * 2.0**_MANTISSA_BITS)
    shifted = builder.fadd(power, rounder)
    fraction = builder.fsub(power, builder.fsub(shifted, rounder))
    series = [math.log(2) ** k / math.factorial(k) for k in range(12)]
    bits = builder.bitcast(_polynomial(builder, fraction, series), _WHOLE)
    exponent = builder.shl(builder.bitcast(shifted, _WHOLE), _whole(_MANTISSA_BITS))
    return builder.bitcast(builder.add(bits, exponent), _REAL)


@_operation()
def log(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
    """The logarithm of a positive, normal number, within 1e-9."""
    bits = builder.bitcast(x, _WHOLE)
    above_root = builder.sub(bits, builder.bitcast(_real(math.sqrt(0.5)), _WHOLE))
    exponent = builder.ashr(above_root, _whole(_MANTISSA_BITS))
    rest = builder.bitcast(builder.sub(bits, builder.shl(exponent, _whole(_MANTISSA_BITS))), _REAL)
    s = builder.fdiv(builder.fsub(rest, _real(1.0)), builder.fadd(rest, _real(1.0)))
    series = _polynomial(builder, builder.fmul(s, s), [2 / k for k in range(1, 11, 2)])
    octaves = builder.fmul(builder.sitofp(exponent, _REAL), _real(math.log(2)))
    return builder.fadd(builder.fmul(series, s), octaves)


@intrinsic
def look_up(typing_context: Any, table: Any, lowest: Any, highest: Any, x: Any) -> Any:
    """Interpolate a table whose first entry is at `lowest`, a power of two. Clamps x to the range.

    The leading bits of a float are its position in such a table, so no logarithm is needed.
    """

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        low, high = _spread(builder, args[1]), _spread(builder, args[2])
        inside = _larger(builder, args[3], low)
        inside = builder.select(builder.fcmp_ordered("<", inside, high), inside, high)
        offset = builder.sub(builder.bitcast(inside, _WHOLE), builder.bitcast(low, _WHOLE))
        spare = _MANTISSA_BITS - TABLE_BITS
        positions = builder.lshr(offset, _whole(spare))
        remainder = builder.sitofp(builder.and_(offset, _whole(2**spare - 1)), _REAL)
        left = right = _real(0.0)
        for lane in map(ir.IntType(32), range(WIDTH)):
            entry = builder.gep(data, [builder.extract_element(positions, lane)])
            left = builder.insert_element(left, builder.load(entry), lane)
            following = builder.load(builder.gep(entry, [ir.IntType(64)(1)]))
            right = builder.insert_element(right, following, lane)
        fraction = builder.fmul(remainder, _real(2.0**-spare))
        return builder.fadd(left, builder.fmul(fraction, builder.fsub(right, left)))

    return _LANES(table, types.float64, types.float64, _LANES), lower


@intrinsic
def row(typing_context: Any, memory: Any) -> Any:
    """View memory from `allocate` as a `Row`. The caller keeps the array alive."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        return builder.bitcast(data, _REAL.as_pointer())

    return types.CPointer(_LANES)(memory), lower


def _place(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
    kind = signature.args[0]
    array = context.make_array(kind)(context, builder, args[0])
    first = cgutils.get_item_pointer(context, builder, kind, array, list(args[1:3]))
    return builder.bitcast(first, _REAL.as_pointer())


@intrinsic
def load(typing_context: Any, matrix: Any, i: Any, j: Any) -> Any:
    """`matrix[i, j : j + WIDTH]`, of a C-ordered matrix from `padded`."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        return builder.load(_place(context, builder, signature, args), align=8)

    return _LANES(matrix, types.intp, types.intp), lower


@intrinsic
def store(typing_context: Any, matrix: Any, i: Any, j: Any, value: Any) -> Any:
    """The inverse of `load`."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> ir.Value:
        builder.store(args[3], _place(context, builder, signature, args), align=8)
        return context.get_dummy_value()

    return types.none(matrix, types.intp, types.intp, _LANES), lower
