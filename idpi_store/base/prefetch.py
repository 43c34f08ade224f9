"""A hint that lets a kernel overlap its waits for memory."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, overload

from idpi_store.base.arrays import Array


def prefetch(array: Array, position: int) -> None:
    """Start loading `array[position]` into the cache. Outside a kernel it does nothing."""


def _emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
    hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    # For reading, to be kept in every cache level, and as data.
    builder.call(hint, [address, *map(cgutils.int32_t, (0, 3, 1))])
    return context.get_dummy_value()


_hint = intrinsic(lambda _, array, position: (types.void(array, position), _emit))
overload(prefetch, jit_options={"_nrt": False})(
    lambda array, position: lambda array, position: _hint(array, position)
)
