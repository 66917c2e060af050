"""Makes tinygrad's `AMD:LLVM` device compile with Wavelift, so that it needs no LLVM."""

from typing import Any

from tinygrad.device import CompileError as TinygradCompileError
from tinygrad.device import Compiler
from tinygrad.renderer.llvmir import AMDLLVMRenderer
from tinygrad.runtime.support import compiler_llvm

from . import BUILD_ID, CompileError, compile, disassemble


class WaveliftCompiler(Compiler):  # type: ignore[misc]
    def __init__(self, arch: str) -> None:
        super().__init__(f"compile_{BUILD_ID}_{arch}".translate(str.maketrans("-.:+", "___p")))
        self.arch = arch

    def compile(self, src: str) -> bytes:
        try:
            return compile(src, f"{self.arch}:cumode+").code
        except CompileError as error:
            raise TinygradCompileError(str(error)) from error

    def disassemble(self, lib: bytes) -> None:
        print(disassemble(lib))


def enable() -> None:
    """Call this before the device is first used."""
    compiler_llvm.AMDLLVMCompiler = WaveliftCompiler
    # A worker process gets its renderer by unpickling, which thus enables Wavelift there too.
    AMDLLVMRenderer.__reduce__ = lambda renderer: (_renderer, (type(renderer), renderer.target))


def _renderer(kind: Any, target: Any) -> Any:
    enable()
    return kind(target)
