"""Eight float32 values as one value of compiled code.

numba vectorises a loop, but will not keep a tile of sums in registers across loops, which is where a
correlation gets its speed. LLVM maps these lanes to whatever vectors the processor has.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from bclm.core.compiled import compiled

LANES = 8
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__("bclm.lanes")


_lanes = _Lanes()


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        super().__init__(manager, lanes, _VECTOR)


def _operation(typer: Any) -> Any:
    """Callers leave out an intrinsic's first argument, which a type checker cannot know."""
    return intrinsic(typer)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), _VECTOR.as_pointer())


def _is_packed(array: Any) -> bool:
    return isinstance(array, types.Array) and array.dtype == types.float32 and array.layout == "C"


@_operation
def load(_: Any, array: Any, offset: Any) -> Any:
    """The eight values from a flat offset of a C-ordered float32 array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return (_lanes(array, types.intp), generate) if _is_packed(array) else None


@_operation
def save(_: Any, array: Any, offset: Any, values: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return (types.void(array, types.intp, _lanes), generate) if _is_packed(array) else None


@_operation
def repeat(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(ir.Constant(_VECTOR, None), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(ir.IntType(32), LANES), None))

    return _lanes(types.float32), generate


@_operation
def multiply_add(_: Any, first: Any, second: Any, third: Any) -> Any:
    """first × second + third."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{LANES}f32")
        return builder.call(function, arguments)

    return _lanes(_lanes, _lanes, _lanes), generate


@_operation
def total(_: Any, values: Any) -> Any:
    """The sum of the eight values."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.FloatType(), [ir.FloatType(), _VECTOR])
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.fadd.v{LANES}f32")
        return builder.call(function, [ir.FloatType()(-0.0), arguments[0]], fastmath=("reassoc",))

    return types.float32(_lanes), generate


@compiled
def exponentiate(values: np.ndarray) -> None:
    """eˣ in place, to four digits, for float32 x clipped to ±20.

    numba's own exp does not vectorise; a short series for x / 64, squared six times, does.
    """
    one = np.float32(1)
    for n in range(len(values)):
        t, power = min(max(values[n], np.float32(-20)), np.float32(20)) * np.float32(1 / 64), one
        for term in range(5, 0, -1):
            power = one + power * t * np.float32(1 / term)
        for _ in range(6):
            power *= power
        values[n] = power
