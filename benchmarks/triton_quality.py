"""Runs a sweep of Triton kernels on the simulator, as compiled by Triton's LLVM and by Wavelift from the same IR.

Needs Triton, NumPy and `cargo build --release`. It fails if the two compilers' code gives different results.
"""

import argparse
import json
import re
import tempfile
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
from against_llc import output, print_row
from kernels import ROOT
from numpy.typing import NDArray
from triton_sweep import CASES, Case

ELEMENTS = 1 << 16
# The bits of small random halves are small random `bfloat`s too.
DTYPES = {"fp16": "float16", "bf16": "float16", "fp32": "float32", "i8": "int8", "i32": "int32", "i64": "int64"}


def launch(case: Case, kernel: Any) -> str:
    buffers = {
        f"b{at}": {"dtype": DTYPES[element], "shape": [ELEMENTS]} | ({"random": at} if at else {})
        for at, element in enumerate(case.pointers)
    }
    sizes = [{"hex": size.to_bytes(4, "little").hex()} for size in case.sizes]
    scratch_pointers = [{"hex": "00" * 8}] * 2
    return json.dumps(
        {
            "kernel": kernel.name,
            "groups": [*case.groups, 1],
            "group_size": [case.warps * kernel.metadata.warp_size, 1, 1],
            "dynamic_lds": kernel.metadata.shared,
            "buffers": buffers,
            "args": [*({"buffer": name} for name in buffers), *sizes, *scratch_pointers],
        }
    )


def numbers(path: Path, element: str) -> NDArray[Any]:
    array: NDArray[Any] = np.load(path)
    return (array.view(np.uint16).astype(np.uint32) << 16).view(np.float32) if element == "bf16" else array


def measure(wavelift: str, case: Case, processor: str, here: Path) -> list[list[float]]:
    """Instructions run, cycles and scratch bytes: ours, then LLVM's."""
    kernel, codes = case.build(processor), [here / "wavelift.hsaco", here / "llvm.hsaco"]
    (here / "kernel.ll").write_text(kernel.asm["llir"])
    (here / "launch.json").write_text(launch(case, kernel))
    output(wavelift, "compile", here / "kernel.ll", "--mcpu", processor, "-o", codes[0])
    codes[1].write_bytes(kernel.asm["hsaco"])
    figures = []
    for code in codes:
        output(wavelift, "run", code, here / "launch.json", "--out", code.with_suffix(""), "--stats", here / "stats")
        ran = json.loads((here / "stats").read_text())
        (scratch,) = re.findall(r"private_segment_fixed_size (\d+)", output(wavelift, "disasm", code))
        figures.append([ran["instructions"], ran["cycles"], int(scratch)])
    ours, theirs = (numbers(code.with_suffix("") / "b0.npy", case.pointers[0]) for code in codes)
    np.testing.assert_allclose(ours, theirs, rtol=1e-2, atol=1e-3 * np.abs(theirs).max(), err_msg=case.name)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--wavelift", default=ROOT / "target" / "release" / "wavelift", help="the command")
    parser.add_argument("--mcpu", default="gfx942,gfx950,gfx1100,gfx1201", help="the processors")
    arguments = parser.parse_args()
    for processor in arguments.mcpu.split(","):
        print(f"{processor}. Each cell is Wavelift / LLVM. Instructions run and cycles are simulated.\n")
        print_row("kernel", "instructions run", "cycles", "scratch bytes")
        print_row(*["---"] * 4)
        rows = []
        for case in CASES:
            with tempfile.TemporaryDirectory() as here:
                rows.append(list(zip(*measure(arguments.wavelift, case, processor, Path(here)), strict=True)))
            print_row(case.name, *(f"{ours:,.0f} / {theirs:,.0f}" for ours, theirs in rows[-1]))
        instructions, cycles = ([row[at][0] / row[at][1] for row in rows] for at in range(2))
        ours, theirs = (sum(row[2][side] for row in rows) for side in range(2))
        print(f"\nGeometric means: {geometric_mean(instructions):.2f} of the instructions,", end=" ")
        print(f"{geometric_mean(cycles):.2f} of the cycles (at worst {max(cycles):.2f}).", end=" ")
        print(f"In all {ours} bytes of scratch against {theirs}.\n")


if __name__ == "__main__":
    main()
