"""Makes Triton 3.9 use Wavelift in place of LLVM's optimiser, code generator, assembler and linker."""

import threading
import warnings
from collections.abc import Callable
from typing import Any

from triton import knobs
from triton._C.libtriton import llvm

from . import BUILD_ID, Compiled, CompileError, compile

Stage = Callable[[Any, dict[str, Any]], Any]

_optimize_module = llvm.optimize_module
_this_thread = threading.local()


def enable(*, fallback: bool = False) -> None:
    """Compiles all later kernels for AMD GPUs with Wavelift.

    With `fallback`, a kernel that Wavelift refuses goes to LLVM's code generator, unoptimised, with a warning.
    """
    disable()
    llvm.optimize_module = _optimize_unless_ours
    knobs.runtime.add_stages_inspection_hook = _Hook(fallback, knobs.runtime.add_stages_inspection_hook)


def disable() -> None:
    """Goes back to LLVM."""
    hook = knobs.runtime.add_stages_inspection_hook
    if isinstance(hook, _Hook):
        knobs.runtime.add_stages_inspection_hook = hook.earlier


def _optimize_unless_ours(*arguments: Any, **keywords: Any) -> None:
    """Triton has no switch for its optimiser, and other threads may be compiling for other back ends."""
    if not getattr(_this_thread, "skips_optimiser", False):
        _optimize_module(*arguments, **keywords)


class _Hook:
    """Called with no arguments for the cache keys, and with a back end's stages to edit them."""

    def __init__(self, fallback: bool, earlier: Any) -> None:
        self.fallback, self.earlier = fallback, earlier
        self.key = f"{BUILD_ID}-{fallback}"

    def __call__(self, *arguments: Any) -> tuple[str, str] | None:
        if not arguments:
            key, digest = self.earlier() if self.earlier else ("", "")
            return key + self.key, digest + self.key
        stages, options = arguments[1:3]
        if "amdgcn" in stages:
            stages.update(_Stages(dict(stages), options, self.fallback).replacements())
        if self.earlier:
            self.earlier(*arguments)
        return None


class _Stages:
    """The last three stages of one compile. The assembly that Triton shows and the code are made together."""

    def __init__(self, original: dict[str, Stage], options: Any, fallback: bool) -> None:
        self.original, self.options, self.fallback = original, options, fallback
        self.compiled: Compiled | None = None

    def replacements(self) -> dict[str, Stage]:
        return {"llir": self.llir, "amdgcn": self.amdgcn, "hsaco": self.hsaco}

    def llir(self, module: Any, metadata: dict[str, Any]) -> Any:
        _this_thread.skips_optimiser = True
        try:
            return self.original["llir"](module, metadata)
        finally:
            _this_thread.skips_optimiser = False

    def amdgcn(self, source: str, metadata: dict[str, Any]) -> Any:
        try:
            compiled = compile(source, self.options.arch, contract=self.options.enable_fp_fusion, with_assembly=True)
        except (CompileError, ValueError) as error:
            if not self.fallback:
                raise
            warnings.warn(f"Wavelift leaves a kernel to LLVM: {error}", stacklevel=1)
            return self.original["amdgcn"](source, metadata)
        metadata["name"] = compiled.kernel_names[0]
        self.compiled = compiled
        if knobs.amd.dump_amdgcn:
            print(compiled.assembly)
        return compiled.assembly

    def hsaco(self, assembly: str, metadata: dict[str, Any]) -> Any:
        """Any other assembly is LLVM's, or a user's override."""
        if self.compiled and self.compiled.assembly == assembly:
            return self.compiled.code
        return self.original["hsaco"](assembly, metadata)
