"""Batched questions to llvm-mc."""

import re
import subprocess
from collections.abc import Sequence

SEPARATOR = "s_movk_i32 s99, 0x7777"
SEPARATOR_BYTES = bytes([0x77, 0x77, 0x63, 0xB0])


def run(processor: str, lines: Sequence[str], *flags: str) -> subprocess.CompletedProcess[str]:
    command = ["llvm-mc-22", "-triple=amdgcn-amd-amdhsa", f"-mcpu={processor}", *flags]
    # Without this, LLVM hides from RDNA 4 the halves of registers that the hardware can name.
    command += ["-mattr=+real-true16"] * processor.startswith("gfx12")
    return subprocess.run(command, input="\n".join(lines), capture_output=True, text=True, check=False)


def disassemble(processor: str, codes: Sequence[int]) -> list[str]:
    """The text of the instruction that each code starts with; empty where there is none."""
    words = [code.to_bytes(max(8, (code.bit_length() + 31) // 32 * 4), "little") for code in codes]
    groups = [group for word in words for group in (word, SEPARATOR_BYTES)]
    output = run(processor, [f"[{','.join(map(hex, group))}]" for group in groups], "-disassemble").stdout
    texts = [chunk.strip().partition("\n")[0] for chunk in output.split(SEPARATOR)[:-1]]
    if len(texts) != len(codes):
        raise RuntimeError(f"llvm-mc answered {len(texts)} of {len(codes)} questions about {processor}")
    return ["" if "invalid" in text.lower() else text for text in texts]


def accepted(processor: str, lines: Sequence[str]) -> set[str]:
    """The lines that assemble."""
    result = run(processor, lines, "-filetype=null")
    if result.returncode not in (0, 1):
        raise RuntimeError(result.stderr[-2000:])
    refused = {int(number) for number in re.findall(r"^<stdin>:(\d+):\d+: error", result.stderr, re.MULTILINE)}
    return {line for number, line in enumerate(lines, 1) if number not in refused}
