"""Compiles kernels with Numba, which only this file imports.

Left to itself, Numba optimises each kernel, makes machine code of it and wraps that for Python and
for C, and then does it all again within each caller. Here a kernel that another one calls is only
lowered to LLVM's language, and the rest is done once, for the kernel that Python calls.
"""

import pickle
import sys
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from llvmlite import binding, ir
from numba.core import cgutils, serialize, typed_passes, types, untyped_passes
from numba.core.caching import NullCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, CompileResult
from numba.core.compiler_machinery import PassManager
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys
from numba.core.types.misc import unliteral
from numba.extending import lower_builtin, type_callable

from idpi_store.base import kernel_cache
from idpi_store.base.prefetch import prefetch

_OPTIONS = {
    "nopython": True,
    "nogil": True,
    "_nrt": False,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}
_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.IRProcessing,
    untyped_passes.GenericRewrites,
    untyped_passes.InlineInlinables,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    typed_passes.AnnotateTypes,
    typed_passes.NativeLowering,
    typed_passes.NoPythonBackend,
)
"""The rest of Numba's are for reference counts, array expressions and closures."""
_OWN_DIGEST = kernel_cache.source_digest(__file__)


class Entry(CPUDispatcher):  # type: ignore[misc]
    """A kernel as Python calls it."""

    def __init__(self, kernel: Any) -> None:
        super().__init__(kernel.py_func, {}, _OPTIONS | kernel.targetoptions, _EntryCompiler)
        self._cache = _Cache(kernel)

    def is_cached(self, arguments: tuple[Any, ...]) -> bool:
        signature = tuple(map(self.typeof_pyval, arguments))
        return bool(self._cache.file(signature, self.targetctx).is_file())


class Callee(CPUDispatcher):  # type: ignore[misc]
    """A kernel as other kernels call it."""

    def __init__(self, kernel: Any) -> None:
        super().__init__(kernel.py_func, {}, _OPTIONS | kernel.targetoptions, _CalleeCompiler)

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        # Otherwise each constant argument has the kernel compiled again.
        return super().get_call_template(tuple(map(unliteral, arguments)), keywords)

    def add_overload(self, lowered: Any) -> None:
        key = object()
        self.targetctx.insert_user_function(key, lowered.fndesc, [lowered.library])
        self.overloads[lowered.signature.args] = lowered._replace(entry_point=key)


class _Compiler(Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        passes = PassManager("kernel")
        for each in _PASSES:
            passes.add_pass(each)
        passes.finalize()
        return [passes]


class _EntryCompiler(_Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _Linked(self.state.targetctx.codegen(), function.__name__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class _CalleeCompiler(_Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _Lowered(self.state.targetctx.codegen(), function.__name__)
        self.state.flags.no_compile = self.state.flags.no_cpython_wrapper = True
        return super().compile_extra(function)


class _Linked(JITCodeLibrary):  # type: ignore[misc]
    """A kernel with all that it calls, which are optimised together in one go."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage == binding.Linkage.linkonce_odr:
                # LLVM may drop the unused arguments of a function that nothing outside can call.
                function.linkage = binding.Linkage.internal
            elif function.name.startswith("_ZN7cpython"):
                # The wrapper for Python is long, and only unpacks the arguments.
                function.add_function_attribute("noinline")
                function.add_function_attribute("optnone")
        options = binding.create_pipeline_tuning_options(speed_level=3)
        options.loop_vectorization, options.slp_vectorization = True, False
        builder = binding.create_pass_builder(self._codegen._tm, options)
        builder.getModulePassManager().run(self._final_module, builder)


class _Lowered(_Linked):
    """A kernel that is only ever linked into others."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Cache(NullCache):  # type: ignore[misc]
    """The cache of one Numba dispatcher, which calls it with the compiler's lock held."""

    def __init__(self, kernel: Any) -> None:
        self._kernel = kernel

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Return the compiled kernel, or None to have it compiled."""

        def rebuild(payload: bytes) -> Any:
            # Machine code needs Numba's runtime, but not the compiler's tables, which
            # `context.refresh()` would take longer to load than a short command runs.
            rtsys.initialize(context)
            return CompileResult._rebuild(context, *pickle.loads(payload))

        return kernel_cache.load(self.file(signature, context), rebuild)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        # Dynamic globals are addresses in this process.
        if not compiled.library.has_dynamic_globals:
            file = self.file(signature, compiled.target_context)
            kernel_cache.save(file, serialize.dumps(compiled._reduce()))

    def file(self, signature: Any, context: Any) -> Path:
        return kernel_cache.file_of(
            self._kernel,
            (sys.version, numba.__version__, llvmlite.__version__, np.__version__),
            context.codegen().magic_tuple(),
            bool(numba.config.BOUNDSCHECK),
            _OWN_DIGEST,
            _described(signature),
        )


def _described(kinds: Any) -> tuple[Any, ...]:
    """Describe Numba's types, with the classes of the named tuples among them."""
    return tuple(
        (str(kind), getattr(kind, "instance_class", None), _described(getattr(kind, "types", ())))
        for kind in kinds
    )


@type_callable(prefetch)  # type: ignore[untyped-decorator]
def _type_prefetch(_: Any) -> Any:
    return lambda array, position: types.void


@lower_builtin(prefetch, types.Array, types.Integer)  # type: ignore[untyped-decorator]
def _emit_prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
    hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    # For reading, to be kept in every cache level, and as data.
    builder.call(hint, [address, *map(cgutils.int32_t, (0, 3, 1))])
    return context.get_dummy_value()
