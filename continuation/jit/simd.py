"""A Numba type for SIMD vectors of eight floats, such as one value for each of eight mesh intervals.

Numba vectorizes only long loops. These vectors are held in registers, and support + - * / with each other and with
floats. They are loaded from and stored to the last axis of a C-contiguous array.

The `_emit_*` functions that take a `typing_context` define intrinsics: they receive Numba types, and return a
signature and a code generator. Kernels call them by the public names assigned below them.
"""

import ctypes
import math
import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from continuation.jit.arrays import Floats
from continuation.jit.decorators import jit_helper

LANE_COUNT = 8

SimdVector = Any  # for annotations only

_LLVM_VECTOR = ir.VectorType(ir.DoubleType(), LANE_COUNT)
_LLVM_INDEX = ir.IntType(32)


def allocate_aligned(*shapes: tuple[int, ...]) -> list[Floats]:
    """Return uninitialized arrays of the `shapes`, in which each SIMD vector fills one cache line.

    The alignment saves a quarter of the run time. Each last axis must be a multiple of LANE_COUNT.
    """
    buffer, arrays = np.empty(sum(map(math.prod, shapes)) + LANE_COUNT), []
    offset = -ctypes.addressof(ctypes.c_char.from_buffer(buffer.data)) % (8 * LANE_COUNT)
    for shape in shapes:
        arrays.append(array := np.ndarray(shape, float, buffer, offset))
        offset += array.nbytes
    return arrays


@jit_helper
def pad_to_lanes(size: float) -> int:
    """Round `size` up to a multiple of LANE_COUNT."""
    return LANE_COUNT * math.ceil(size / LANE_COUNT)


class _SimdVectorType(types.Type):  # type: ignore[misc]
    """The Numba type of a vector of LANE_COUNT floats."""


@register_model(_SimdVectorType)
class _SimdVectorModel(models.PrimitiveModel):  # type: ignore[misc]
    """The data model that represents `_SimdVectorType` as an LLVM vector."""

    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _LLVM_VECTOR)


_SIMD_TYPE = _SimdVectorType("Lanes")


def _emit_address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Emit a vector pointer to `array[index]`, where `arguments` begins with the array and the index tuple."""
    array_type, index_types = signature.args[:2]
    array = context.make_array(array_type)(context, builder, arguments[0])
    typed_indices = zip(cgutils.unpack_tuple(builder, arguments[1]), index_types, strict=True)
    index = [context.cast(builder, value, index_type, types.intp) for value, index_type in typed_indices]
    pointer = cgutils.get_item_pointer(context, builder, array_type, array, index)
    return builder.bitcast(pointer, _LLVM_VECTOR.as_pointer())


def _to_vector(builder: Any, value: Any) -> Any:
    """Return the LLVM `value` as a vector, broadcasting it if it is a scalar."""
    if value.type == _LLVM_VECTOR:
        return value
    vector = builder.insert_element(_LLVM_VECTOR(ir.Undefined), value, _LLVM_INDEX(0))
    return builder.shuffle_vector(vector, vector, ir.VectorType(_LLVM_INDEX, LANE_COUNT)(None))


def _emit_load(typing_context: Any, array: Any, index: Any) -> Any:
    """Define `load_lanes`, which reads LANE_COUNT entries starting at `array[index]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_emit_address(context, builder, signature, arguments), align=8)

    return (_SIMD_TYPE(array, index), generate) if array.layout == "C" else None


def _emit_store(typing_context: Any, array: Any, index: Any, value: Any) -> Any:
    """Define `store_lanes`, which writes the vector or float `value` to LANE_COUNT entries from `array[index]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _emit_address(context, builder, signature, arguments)
        builder.store(_to_vector(builder, arguments[2]), address, align=8)
        return context.get_dummy_value()

    return (types.none(array, index, value), generate) if array.layout == "C" else None


def _emit_broadcast(typing_context: Any, value: Any) -> Any:
    """Define `broadcast`, which copies the float `value` to all lanes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _to_vector(builder, arguments[0])

    return _SIMD_TYPE(types.float64), generate


def _emit_sum(typing_context: Any, value: Any) -> Any:
    """Define `sum_lanes`, which adds the lanes of `value` pairwise."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        terms = arguments[0]
        for distance in (4, 2, 1):
            partners = ir.VectorType(_LLVM_INDEX, LANE_COUNT)([k ^ distance for k in range(LANE_COUNT)])
            terms = builder.fadd(terms, builder.shuffle_vector(terms, terms, partners))
        return builder.extract_element(terms, _LLVM_INDEX(0))

    return types.float64(_SIMD_TYPE), generate


def _emit_exp2(typing_context: Any, value: Any) -> Any:
    """Define `exp2`, which computes 2^`value` for integer lanes within the exponent range of a float."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        integers = ir.VectorType(ir.IntType(64), LANE_COUNT)
        biased = builder.add(builder.fptosi(arguments[0], integers), integers([1023] * LANE_COUNT))
        return builder.bitcast(builder.shl(biased, integers([52] * LANE_COUNT)), _LLVM_VECTOR)

    return _SIMD_TYPE(_SIMD_TYPE), generate


def _emit_llvm_call(name: str, builder: Any, arguments: Any) -> Any:
    """Emit a call to the vector version of the LLVM intrinsic `name`."""
    function_type = ir.FunctionType(_LLVM_VECTOR, [_LLVM_VECTOR] * len(arguments))
    function = cgutils.get_or_insert_function(builder.module, function_type, f"llvm.{name}.v{LANE_COUNT}f64")
    return builder.call(function, [_to_vector(builder, argument) for argument in arguments])


def _emit_sqrt(typing_context: Any, value: Any) -> Any:
    """Define `sqrt`, the square root of each lane."""
    return _SIMD_TYPE(_SIMD_TYPE), lambda _, builder, __, args: _emit_llvm_call("sqrt", builder, args)


def _emit_copysign(typing_context: Any, magnitude: Any, sign: Any) -> Any:
    """Define `copysign`, which gives each lane of `magnitude` the sign of that lane of `sign`."""
    return _SIMD_TYPE(magnitude, sign), lambda _, builder, __, args: _emit_llvm_call("copysign", builder, args)


load_lanes, store_lanes, broadcast, sum_lanes = map(intrinsic, (_emit_load, _emit_store, _emit_broadcast, _emit_sum))
exp2, sqrt, copysign = map(intrinsic, (_emit_exp2, _emit_sqrt, _emit_copysign))


def _register_operator(operation: Any, instruction: str) -> None:
    """Implement the binary `operation` on vectors and floats by the LLVM `instruction`, allowing FMA."""
    pairs = [(_SIMD_TYPE, _SIMD_TYPE), (_SIMD_TYPE, types.float64), (types.float64, _SIMD_TYPE)]

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        operands = [_to_vector(builder, argument) for argument in arguments]
        return getattr(builder, instruction)(*operands, flags=["contract"])

    type_callable(operation)(lambda context: lambda a, b: _SIMD_TYPE if (a, b) in pairs else None)
    for pair in pairs:
        lower_builtin(operation, *pair)(generate)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _register_operator(getattr(operator, _name), _instruction)
    _register_operator(getattr(operator, "i" + _name), _instruction)
