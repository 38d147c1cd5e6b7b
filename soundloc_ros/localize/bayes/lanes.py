"""Arithmetic on a zone's eight bins at once, inside numba kernels.

The matrices here are too small for LLVM to vectorize loops over them, so the kernels say it outright: a value is eight
float32 lanes, real or complex, and LLVM lowers that to whatever the processor has (AVX, SSE or NEON).
In memory, a real value is an array's last axis, (8,), and a complex one its last two, (2, 8).
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_intrinsic: Callable[[Any], Any] = intrinsic  # its first parameter is numba's, not the caller's
_FUSE = ("contract",)
_Parts = list[ir.Value]  # a real value's one vector, or a complex value's two


class _Lanes(types.Type):
    def __init__(self, parts: int) -> None:
        self.parts = parts
        super().__init__(f"Lanes{parts}")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Lanes) -> None:
        super().__init__(manager, kind, ir.ArrayType(_VECTOR, kind.parts))


def zeros(*shape: int) -> np.ndarray:
    """(*shape, LANES) float32, aligned so that no value straddles a cache line."""
    size = int(np.prod(shape)) * LANES
    memory = np.zeros(size + 16, np.float32)
    return memory[-memory.ctypes.data % 64 // 4 :][:size].reshape(*shape, LANES)


def to_zones(values: np.ndarray) -> np.ndarray:
    """(bins, ...) complex to (zones, ..., 2, LANES)."""
    grouped = np.moveaxis(values.reshape(-1, LANES, *values.shape[1:]), 1, -1)
    zones = zeros(*grouped.shape[:-1], 2)
    zones[..., 0, :], zones[..., 1, :] = grouped.real, grouped.imag
    return zones


def from_zones(zones: np.ndarray) -> np.ndarray:
    """The inverse of `to_zones`."""
    return np.moveaxis(zones[..., 0, :] + 1j * zones[..., 1, :], -1, 1).reshape(-1, *zones.shape[1:-2])


@_intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The value at `array[index]`, for a tuple `index`."""
    kind = _Lanes(array.ndim - len(index))

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature.args, arguments, kind), align=4)

    return kind(array, index), generate


@_intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature.args, arguments, value), align=4)

    return (types.void(array, index, value), generate) if value.parts == array.ndim - len(index) else None


def _address(context: Any, builder: Any, kinds: Any, arguments: Any, kind: _Lanes) -> Any:
    array = context.make_array(kinds[0])(context, builder, arguments[0])
    offset = context.get_constant(types.intp, 0)
    for axis, axis_kind in enumerate(kinds[1]):
        position = context.cast(builder, builder.extract_value(arguments[1], axis), axis_kind, types.intp)
        offset = builder.add(builder.mul(offset, builder.extract_value(array.shape, axis)), position)
    return builder.gep(builder.bitcast(array.data, context.get_value_type(kind).as_pointer()), [offset])


def _define(parts: Callable[..., int], *names: Callable[..., Any], arity: int = 1) -> Callable[[Any], Any]:
    """Make an emitter of LLVM instructions callable in kernels, under its own name or as the operators `names`.

    It takes and gives lists of vectors. `parts` gives the result's number of them from the arguments'; 0 is a scalar.
    """

    def register(emit: Callable[..., _Parts]) -> Any:
        def result(*kinds: Any) -> Any:
            if names and not any(isinstance(kind, _Lanes) for kind in kinds):
                return None
            count = parts(*(getattr(kind, "parts", 1) for kind in kinds))
            return _Lanes(count) if count else types.float64

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            operands = (_split(context, builder, *pair) for pair in zip(signature.args, arguments, strict=True))
            values = emit(builder, *operands)
            return cgutils.pack_array(builder, values) if isinstance(signature.return_type, _Lanes) else values[0]

        patterns: list[tuple[Any, ...]] = [(_Lanes,), (types.Number,)]
        if arity == 2:
            patterns = [(_Lanes, _Lanes), (_Lanes, types.Number), (types.Number, _Lanes)]
        typer = (lambda left, right: result(left, right)) if arity == 2 else (lambda value: result(value))
        for name in names or (emit,):
            type_callable(name)(lambda _: typer)
            for pattern in patterns:
                lower_builtin(name, *pattern)(generate)
        return emit

    return register


def _split(context: Any, builder: Any, kind: Any, value: ir.Value) -> _Parts:
    if isinstance(kind, _Lanes):
        return [builder.extract_value(value, part) for part in range(kind.parts)]
    scalar = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_VECTOR(ir.Undefined), scalar, ir.IntType(32)(0))
    return [_shuffle(builder, first, [0] * LANES)]


def _shuffle(builder: Any, vector: ir.Value, order: list[int]) -> ir.Value:
    return builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), LANES)(order))


def _combine_lanes(builder: Any, combine: Callable[..., ir.Value], vector: ir.Value) -> ir.Value:
    for distance in (4, 2, 1):
        vector = combine(vector, _shuffle(builder, vector, [lane ^ distance for lane in range(LANES)]))
    return vector


def _reduce(builder: Any, combine: Callable[..., ir.Value], vector: ir.Value) -> _Parts:
    first = builder.extract_element(_combine_lanes(builder, combine, vector), ir.IntType(32)(0))
    return [builder.fpext(first, ir.DoubleType())]


@_define(max, operator.add, operator.iadd, arity=2)
def _add(builder: Any, left: _Parts, right: _Parts) -> _Parts:
    sums = [builder.fadd(a, b, flags=_FUSE) for a, b in zip(left, right, strict=False)]
    return sums + left[len(sums) :] + right[len(sums) :]


@_define(max, operator.sub, operator.isub, arity=2)
def _subtract(builder: Any, left: _Parts, right: _Parts) -> _Parts:
    return _add(builder, left, [builder.fneg(part) for part in right])


@_define(max, operator.mul, operator.imul, arity=2)
def _multiply(builder: Any, left: _Parts, right: _Parts) -> _Parts:
    terms = [builder.fmul(a, b, flags=_FUSE) for a in left for b in right]
    if len(terms) < 4:
        return terms
    return [builder.fsub(terms[0], terms[3], flags=_FUSE), builder.fadd(terms[1], terms[2], flags=_FUSE)]


@_define(max, operator.truediv, arity=2)
def _divide(builder: Any, left: _Parts, right: _Parts) -> _Parts:
    (divisor,) = right
    return [builder.fdiv(part, divisor) for part in left]


@_define(max, arity=2)
def minimum(builder: Any, left: _Parts, right: _Parts) -> _Parts:
    return [builder.select(builder.fcmp_ordered("<", *left, *right), *left, *right)]


@_define(max, arity=2)
def maximum(builder: Any, left: _Parts, right: _Parts) -> _Parts:
    return [builder.select(builder.fcmp_ordered(">", *left, *right), *left, *right)]


@_define(lambda _: 1)
def real(_: Any, value: _Parts) -> _Parts:
    """Also spreads a scalar over the lanes."""
    return value[:1]


@_define(lambda _: 1)
def imaginary(_: Any, value: _Parts) -> _Parts:
    return value[1:]


@_define(lambda _: 2)
def as_complex(_: Any, value: _Parts) -> _Parts:
    return [value[0], _VECTOR(None)]


@_define(lambda _: 2)
def conjugate(builder: Any, value: _Parts) -> _Parts:
    return [value[0], builder.fneg(value[1])]


@_define(lambda _: 1)
def power(builder: Any, value: _Parts) -> _Parts:
    """The squared magnitude."""
    return _add(builder, _multiply(builder, value[:1], value[:1]), _multiply(builder, value[1:], value[1:]))


@_define(lambda _: 1)
def root(builder: Any, value: _Parts) -> _Parts:
    signature = ir.FunctionType(_VECTOR, [_VECTOR])
    return [builder.call(cgutils.get_or_insert_function(builder.module, signature, f"llvm.sqrt.v{LANES}f32"), value)]


@_define(lambda parts: parts)
def next_lane(builder: Any, value: _Parts) -> _Parts:
    """Each lane takes the value of the one above it, and the last takes zero."""
    order = ir.VectorType(ir.IntType(32), LANES)(list(range(1, LANES + 1)))
    return [builder.shuffle_vector(part, _VECTOR(None), order) for part in value]


@_define(lambda parts: parts)
def across(builder: Any, value: _Parts) -> _Parts:
    """The sum of the lanes, in every lane."""
    return [_combine_lanes(builder, builder.fadd, part) for part in value]


@_define(lambda _: 0)
def total(builder: Any, value: _Parts) -> _Parts:
    return _reduce(builder, builder.fadd, value[0])


@_define(lambda _: 0)
def product(builder: Any, value: _Parts) -> _Parts:
    return _reduce(builder, builder.fmul, value[0])
