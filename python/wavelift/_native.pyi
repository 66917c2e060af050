import os
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias, final

_Source: TypeAlias = str | bytes | os.PathLike[str]

BUILD_ID: str

@final
class Compiled:
    @property
    def code(self) -> bytes: ...
    @property
    def assembly(self) -> str | None: ...
    @property
    def kernel_names(self) -> list[str]: ...
    @property
    def kernels(self) -> list[dict[str, Any]]: ...

def compile(
    source: _Source,
    target: str,
    *,
    emit: Literal["hsaco", "obj", "asm"] = "hsaco",
    link: Sequence[_Source] = (),
    contract: bool = False,
    with_assembly: bool = False,
) -> Compiled: ...
def report(
    source: _Source, target: str, *, link: Sequence[_Source] = (), contract: bool = False
) -> list[dict[str, Any]]: ...
def disassemble(code: bytes) -> str: ...
def run(
    code: bytes,
    kernel: str,
    shape: tuple[tuple[int, ...], tuple[int, ...], int],
    buffers: list[tuple[str, bytes]],
    arguments: list[str | int | bytes],
) -> tuple[dict[str, bytes], str, str, str]: ...
def command(arguments: list[str]) -> int: ...
