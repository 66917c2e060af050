"""Compiles LLVM IR to AMD GPU code objects, and runs them without a GPU."""

from ._compile import Compiled, CompileError, compile, report
from ._native import BUILD_ID, disassemble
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
