"""SIMD vectors as a Numba type. All of fastsr's intrinsics are here.

A vector fills one register of the target CPU. It supports ``+ - * /``, ``abs``, ``<``, ``>``, ``min``,
``max`` and ``np.sqrt``, with scalars converted to its type. Only generic LLVM is emitted, so any CPU gives
right results.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import config, extending, types
from numba.core import cgutils
from numba.extending import models, register_model

_CHOSEN = vars(config)["CPU_FEATURES"]
_FEATURES = (binding.get_host_cpu_features().flatten() if _CHOSEN is None else _CHOSEN).split(",")
VECTOR_BYTES = 64 if "+avx512f" in _FEATURES else 32 if "+avx" in _FEATURES else 16
ROWS = 8 if "+avx512f" in _FEATURES or "+neon" in _FEATURES else 6
"""A block of a matrix product is ROWS by two vectors, which fits in 32 registers or in 16."""

intrinsic: Callable[[Any], Any] = extending.intrinsic
"""Numba's own annotations would have callers pass the typing context too."""
_I32 = ir.IntType(32)
_I64 = ir.IntType(64)


class Vector(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype = dtype
        self.count = count
        super().__init__(f"Vector({dtype}, {count})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(manager[vector.dtype].get_value_type(), vector.count))


def _vector_of(array: Any) -> Vector:
    return Vector(array.dtype, 8 * VECTOR_BYTES // array.dtype.bitwidth)


def _name(kind: Any) -> str:
    return f"v{kind.count}{kind.element.intrinsic_name}"


def _call(builder: Any, name: str, result: Any, *values: Any, **options: Any) -> Any:
    signature = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), values, **options)


def _splat(builder: Any, value: Any, count: int) -> Any:
    single = builder.insert_element(ir.VectorType(value.type, count)(None), value, _I32(0))
    return builder.shuffle_vector(single, single, ir.VectorType(_I32, count)(None))


def _convert(context: Any, builder: Any, value: Any, kind: Any, to: Vector) -> Any:
    """A scalar or a vector as a vector of floats."""
    if not isinstance(kind, Vector):
        return _splat(builder, context.cast(builder, value, kind, to.dtype), to.count)
    if isinstance(kind.dtype, types.Integer):
        return builder.uitofp(value, context.get_value_type(to))
    resize = builder.fpext if kind.dtype.bitwidth < to.dtype.bitwidth else builder.fptrunc
    return value if kind == to else resize(value, context.get_value_type(to))


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any, count: int = 0) -> Any:
    """Where an element is, or a vector of ``count`` that starts there."""
    view = context.make_array(kind)(context, builder, array)
    index = index if isinstance(index, list) else cgutils.unpack_tuple(builder, index)
    element = cgutils.get_item_pointer(context, builder, kind, view, index)
    return (
        builder.bitcast(element, ir.VectorType(context.get_data_type(kind.dtype), count).as_pointer())
        if count
        else element
    )


def _first(builder: Any, wanted: Any, count: int) -> Any:
    """A mask of the first lanes."""
    lane = ir.VectorType(_I32, count)(list(range(count)))
    return builder.icmp_signed("<", lane, _splat(builder, builder.trunc(wanted, _I32), count))


def _index(array: Any) -> Any:
    return types.UniTuple(types.intp, array.ndim)


@intrinsic
def lanes(_: Any, array: Any) -> Any:
    """How many of the array's elements make a vector."""
    return types.intp(array), lambda *_: _I64(_vector_of(array).count)


@intrinsic
def splat(_: Any, array: Any, scalar: Any) -> Any:
    """A vector of the array's type with the scalar in every lane."""
    vector = _vector_of(array)
    return vector(array, scalar), lambda context, builder, _, v: _convert(
        context, builder, v[1], scalar, vector
    )


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The vector that starts at an index of a C-ordered array."""
    vector = _vector_of(array)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, values[0], values[1], vector.count), align=1)

    return vector(array, _index(array)), emit


@intrinsic
def load_first(_: Any, array: Any, index: Any, wanted: Any, like: Any) -> Any:
    """The ``wanted`` elements that start at an index, then zeros, as a vector of the type of ``like``."""
    vector = _vector_of(like)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        address = _address(context, builder, array, values[0], values[1], vector.count)
        stored = address.type.pointee
        mask = _first(builder, values[2], vector.count)
        view = context.make_array(array)(context, builder, values[0])
        end = builder.ptrtoint(builder.gep(view.data, [view.nitems]), _I64)
        inside = builder.icmp_unsigned("<=", builder.ptrtoint(builder.gep(address, [_I32(1)]), _I64), end)
        slot = cgutils.alloca_once(builder, stored)
        # Few CPUs have masked loads of short integers, so those serve only at the array's very end.
        with builder.if_else(inside, likely=True) as (whole, partial):
            with whole:
                builder.store(builder.load(address, align=1), slot)
            with partial:
                name = f"llvm.masked.load.{_name(stored)}.p0"
                builder.store(_call(builder, name, stored, address, _I32(1), mask, stored(None)), slot)
        value = _convert(context, builder, builder.load(slot), Vector(array.dtype, vector.count), vector)
        return builder.select(mask, value, value.type(None))

    return vector(array, _index(array), types.intp, like), emit


def _write(
    context: Any, builder: Any, kind: Any, array: Any, index: Any, vector: Vector, value: Any, add: bool
) -> None:
    address = _address(context, builder, kind, array, index, vector.count)
    value = _convert(context, builder, value, vector, Vector(kind.dtype, vector.count))
    builder.store(builder.fadd(builder.load(address, align=1), value) if add else value, address, align=1)


def _writer(add: bool) -> Any:
    @intrinsic
    def write(_: Any, array: Any, index: Any, vector: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
            _write(context, builder, array, values[0], values[1], vector, values[2], add)

        return types.none(array, _index(array), vector), emit

    return write


store = _writer(add=False)
add_to = _writer(add=True)


@intrinsic
def store_first(_: Any, array: Any, index: Any, wanted: Any, vector: Any) -> Any:
    """Store only the first ``wanted`` lanes."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        address = _address(context, builder, array, values[0], values[1], vector.count)
        value = _convert(context, builder, values[3], vector, Vector(array.dtype, vector.count))
        mask = _first(builder, values[2], vector.count)
        # A masked store is slow on AMD's Zen 3, even of every lane.
        with builder.if_else(builder.icmp_signed(">=", values[2], _I64(vector.count))) as (whole, partial):
            with whole:
                builder.store(value, address, align=1)
            with partial:
                name = f"llvm.masked.store.{_name(value.type)}.p0"
                _call(builder, name, ir.VoidType(), value, address, _I32(1), mask)

    return types.none(array, _index(array), types.intp, vector), emit


@intrinsic
def where(_: Any, mask: Any, yes: Any, no: Any) -> Any:
    vector = yes if isinstance(yes, Vector) else no

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        sides = (_convert(context, builder, values[i], signature.args[i], vector) for i in (1, 2))
        return builder.select(values[0], *sides)

    return vector(mask, yes, no), emit


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        kind = values[0].type
        name = f"llvm.vector.reduce.fadd.{_name(kind)}"
        return _call(builder, name, kind.element, kind.element(-0.0), values[0], fastmath=("reassoc",))

    return vector.dtype(vector), emit


@intrinsic
def least(_: Any, vector: Any) -> Any:
    """The smallest lane, where none is NaN."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        kind = values[0].type
        return _call(
            builder, f"llvm.vector.reduce.fmin.{_name(kind)}", kind.element, values[0], fastmath=("nnan",)
        )

    return vector.dtype(vector), emit


@intrinsic
def lane_of(_: Any, vector: Any, lane: Any) -> Any:
    return vector.dtype(vector, types.intp), lambda context, builder, _, values: builder.extract_element(
        *values
    )


@intrinsic
def set_lanes(_: Any, mask: Any) -> Any:
    """An integer with a bit for each true lane."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(mask.count)), _I64)

    return types.int64(mask), emit


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, _, values: builder.cttz(
        values[0], ir.IntType(1)(0)
    )


def _inverter(of_root: bool) -> Any:
    @intrinsic
    def invert(_: Any, vector: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
            flags = ("fast",) if vector.dtype.bitwidth == 32 else ()
            (value,) = values
            if of_root:
                value = _call(builder, f"llvm.sqrt.{_name(value.type)}", value.type, value, fastmath=flags)
            return builder.fdiv(value.type([1.0] * vector.count), value, flags=flags)

        return vector(vector), emit

    return invert


# Of positive, finite lanes. In float32 they may be the CPU's estimate, refined to about the last bit.
reciprocal = _inverter(of_root=False)
reciprocal_root = _inverter(of_root=True)


def _reinterpreter(to_bits: bool) -> Any:
    @intrinsic
    def convert(_: Any, vector: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
            floats = values[0].type
            bits = ir.VectorType(ir.IntType(vector.dtype.bitwidth), vector.count)
            if to_bits:
                return builder.sitofp(builder.bitcast(values[0], bits), floats)
            return builder.bitcast(builder.fptosi(values[0], bits), floats)

        return vector(vector), emit

    return convert


# A float's bits, read as a number, are close to a linear function of its logarithm.
bits_of = _reinterpreter(to_bits=True)
from_bits = _reinterpreter(to_bits=False)


def _define(
    function: Any, operation: Callable[..., Any], unary: bool = False, compares: bool = False
) -> None:
    def of_two(a: Any, b: Any) -> Any:
        vector = a if isinstance(a, Vector) else b
        if not isinstance(vector, Vector):
            return None
        return Vector(types.boolean, vector.count) if compares else vector

    def of_one(a: Any) -> Any:
        return of_two(a, a)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = next(kind for kind in signature.args if isinstance(kind, Vector))
        pairs = zip(values, signature.args, strict=True)
        return operation(builder, *(_convert(context, builder, *pair, vector) for pair in pairs))

    extending.type_callable(function)(lambda _: of_one if unary else of_two)
    for kinds in [(Vector,)] if unary else [(Vector, Vector), (Vector, types.Any), (types.Any, Vector)]:
        extending.lower_builtin(function, *kinds)(emit)


for _word, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _function in (getattr(operator, _word), getattr(operator, f"i{_word}")):
        _define(_function, lambda ir, a, b, op=_instruction: getattr(ir, op)(a, b, flags=("contract",)))
for _function, _word in ((abs, "fabs"), (np.sqrt, "sqrt"), (np.floor, "floor")):
    _define(_function, lambda ir, a, op=_word: _call(ir, f"llvm.{op}.{_name(a.type)}", a.type, a), unary=True)
for _function, _word in ((operator.lt, "<"), (operator.gt, ">")):
    _define(_function, lambda ir, a, b, op=_word: ir.fcmp_ordered(op, a, b), compares=True)
for _function, _word in ((min, "<"), (max, ">")):  # Where either is NaN, these give the second.
    _define(_function, lambda ir, a, b, op=_word: ir.select(ir.fcmp_ordered(op, a, b), a, b))


def _multiplier(add: bool) -> Any:
    @intrinsic
    def multiply(_: Any, a: Any, b: Any, out: Any, row: Any, column: Any, out_row: Any) -> Any:
        """ROWS rows of ``a`` times two vectors' width of ``b``, held in registers, into ``out``."""
        vector = _vector_of(b)

        def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
            left, right, result, top, first, out_top = values
            kind = context.get_value_type(vector)
            columns = [first, builder.add(first, _I64(vector.count))]
            sums = [[cgutils.alloca_once_value(builder, kind(None)) for _ in columns] for _ in range(ROWS)]
            depth = builder.extract_value(context.make_array(b)(context, builder, right).shape, 0)
            with cgutils.for_range(builder, depth) as loop:
                places = (
                    _address(context, builder, b, right, [loop.index, j], vector.count) for j in columns
                )
                across = [builder.load(place, align=1) for place in places]
                for i in range(ROWS):
                    place = _address(context, builder, a, left, [builder.add(top, _I64(i)), loop.index])
                    factor = _splat(builder, builder.load(place), vector.count)
                    for slot, term in zip(sums[i], across, strict=True):
                        operands = factor, term, builder.load(slot)
                        builder.store(_call(builder, f"llvm.fmuladd.{_name(kind)}", kind, *operands), slot)
            for i in range(ROWS):
                for slot, j in zip(sums[i], columns, strict=True):
                    index = [builder.add(out_top, _I64(i)), j]
                    _write(context, builder, out, result, index, vector, builder.load(slot), add)

        return types.none(a, b, out, types.intp, types.intp, types.intp), emit

    return multiply


multiply_block = _multiplier(add=False)
multiply_add_block = _multiplier(add=True)
