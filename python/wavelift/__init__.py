"""Compiles LLVM IR to AMD GPU code objects, and runs them without a GPU."""

from ._errors import CompileError
from ._native import BUILD_ID, Compiled, compile, disassemble, report
from ._run import KernelFault, Lds, Statistics, run

__all__ = [
    "BUILD_ID",
    "CompileError",
    "Compiled",
    "KernelFault",
    "Lds",
    "Statistics",
    "compile",
    "disassemble",
    "report",
    "run",
]
