"""From IR to a code object and its report."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from . import _native

Source = str | bytes | os.PathLike[str]
"""LLVM text, the bytes of text or bitcode, or a path. A `str` is always text, never a file's name."""


class CompileError(Exception):
    """The input is wrong or not supported. `line` is 0 if no single line is at fault."""

    def __init__(self, file: str, line: int, cause: str) -> None:
        super().__init__(file, line, cause)
        self.file, self.line, self.cause = file, line, cause

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.cause}" if self.line else f"{self.file}: {self.cause}"


@dataclass(frozen=True)
class Compiled:
    code: bytes
    assembly: str | None
    kernel_names: list[str] = field(compare=False)
    _kernels_json: str

    @cached_property
    def kernels(self) -> list[dict[str, Any]]:
        """Each kernel's registers, scratch, LDS and occupancy, named as in `wavelift report --json`."""
        kernels: list[dict[str, Any]] = json.loads(self._kernels_json)
        return kernels


def compile(
    source: Source,
    target: str,
    *,
    emit: Literal["hsaco", "obj", "asm"] = "hsaco",
    link: Sequence[Source] = (),
    contract: bool = False,
    with_assembly: bool = False,
) -> Compiled:
    """Compiles a module for a target such as `gfx942`, with what it uses of the libraries in `link`.

    `contract` lets any multiplication fuse with an addition. `with_assembly` gives the text beside the code.
    """
    return Compiled(*_native.compile(_inputs(source, link), target, emit, contract, False, with_assembly))


def report(source: Source, target: str, *, link: Sequence[Source] = (), contract: bool = False) -> list[dict[str, Any]]:
    """The kernels of `wavelift report --json`: what each takes of the hardware, and why."""
    return Compiled(*_native.compile(_inputs(source, link), target, "hsaco", contract, True, False)).kernels


def _inputs(source: Source, libraries: Sequence[Source]) -> list[tuple[str, bytes]]:
    inputs = [_read(source, "<source>")]
    for library in libraries:
        inputs.append(_read(library, f"<link[{len(inputs) - 1}]>"))
    return inputs


def _read(source: Source, name: str) -> tuple[str, bytes]:
    if isinstance(source, bytes):
        return name, source
    return (name, source.encode()) if isinstance(source, str) else (os.fspath(source), Path(source).read_bytes())
