BUILD_ID: str

def compile(
    inputs: list[tuple[str, bytes]], target: str, emit: str, contract: bool, explain: bool, with_assembly: bool
) -> tuple[bytes, str | None, list[str], str]: ...
def disassemble(code: bytes) -> str: ...
def run(
    code: bytes,
    kernel: str,
    shape: tuple[tuple[int, ...], tuple[int, ...], int],
    buffers: list[tuple[str, bytes]],
    arguments: list[str | int | bytes],
) -> tuple[dict[str, bytes], str, str, str]: ...
def command(arguments: list[str]) -> int: ...
