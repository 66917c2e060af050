"""Compiles the example kernels and generated ones with Wavelift and with llc, and runs both results on the simulator.

Needs `cargo build --release`, LLVM 22's llc and ld.lld, and GNU time. It fails if the two compilers' code gives
different results.
"""

import argparse
import array
import json
import math
import re
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import chart
from kernels import ROOT, Kernel, all_kernels
from timing import least_of_each, process_seconds


@dataclass(frozen=True)
class Figures:
    """Of one compiler on one kernel."""

    seconds: float
    seconds_less_start: float
    megabytes: float
    instructions: int
    cycles: float
    vgprs: int
    scratch: int


# A heading, a field, and how to show it.
COLUMNS = [
    ("ms, whole process", "seconds", 1e3, ".1f"),
    ("ms, less start-up", "seconds_less_start", 1e3, ".2f"),
    ("peak MB", "megabytes", 1, ".0f"),
    ("instructions run", "instructions", 1, ",.0f"),
    ("cycles", "cycles", 1, ",.0f"),
    ("VGPRs", "vgprs", 1, ".0f"),
    ("scratch bytes", "scratch", 1, ".0f"),
]


def output(*command: object) -> str:
    return subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE, text=True).stdout


def measure(tools: argparse.Namespace, kernel: Kernel, processor: str, here: Path) -> list[Figures]:
    """Ours, then LLVM's."""
    source, launch, unlinked = here / "kernel.ll", here / "launch.json", here / "llc.o"
    codes = [here / "wavelift.hsaco", here / "llc.hsaco"]
    source.write_text(kernel.source)
    launch.write_text(kernel.launch)
    target = ["-mtriple=amdgcn-amd-amdhsa", f"-mcpu={processor}"]
    compiles = [
        [tools.wavelift, "compile", source, "--mcpu", processor, "--jobs", 1, "-o", codes[0]],
        [tools.llc, *target, "-O3", "-filetype=obj", source, "-o", unlinked],
    ]
    starts = [[command[0], "--version"] for command in compiles]
    times = least_of_each([partial(process_seconds, command) for command in compiles + starts], tools.rounds)
    output(tools.lld, "-shared", unlinked, "-o", codes[1])

    figures = []
    for command, code, seconds, start in zip(compiles, codes, times[:2], times[2:], strict=True):
        # A child of this process would start with its peak.
        output("time", "--format=%M", "--output", here / "peak", *command)
        output(tools.wavelift, "run", code, launch, "--out", code.with_suffix(""), "--stats", here / "stats.json")
        ran = json.loads((here / "stats.json").read_text())
        descriptor = dict(re.findall(r"\.amdhsa_(\w+) (\d+)", output(tools.wavelift, "disasm", code)))
        needs = int(descriptor["next_free_vgpr"]), int(descriptor["private_segment_fixed_size"])
        megabytes = int((here / "peak").read_text()) / 1024
        # With few rounds, noise can exceed a tiny kernel's time.
        net = seconds - start if seconds > start else seconds
        figures.append(Figures(seconds, net, megabytes, ran["instructions"], ran["cycles"], *needs))
    for name, buffer in json.loads(kernel.launch)["buffers"].items():
        ours, theirs = ((code.with_suffix("") / f"{name}.bin").read_bytes() for code in codes)
        if ours != theirs and not (buffer.get("dtype") == "float32" and are_close(ours, theirs)):
            raise SystemExit(f"{kernel.name} on {processor}: the two compilers' code gives different `{name}`")
    return figures


def are_close(ours: bytes, theirs: bytes) -> bool:
    """For `exp`, and for sums whose order is the compiler's choice."""
    return all(map(partial(math.isclose, rel_tol=1e-6), array.array("f", ours), array.array("f", theirs)))


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_ratios(rows: Sequence[Sequence[Figures]]) -> None:
    def ratio(field: str) -> float:
        return geometric_mean(getattr(ours, field) / getattr(theirs, field) for ours, theirs in rows)

    scratch = [sum(row[side].scratch for row in rows) for side in range(2)]
    print(f"\nGeometric means. Wavelift is {1 / ratio('seconds_less_start'):.1f} times as fast less start-up,", end=" ")
    print(f"and {1 / ratio('seconds'):.1f} times as a whole process, in {ratio('megabytes'):.2f} of the memory.")
    print(
        f"Its code takes {ratio('instructions'):.2f} of the instructions, {ratio('cycles'):.2f} of the cycles,", end=" "
    )
    print(f"{ratio('vgprs'):.2f} of the VGPRs, and in all {scratch[0]} bytes of scratch against {scratch[1]}.\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--wavelift", default=ROOT / "target" / "release" / "wavelift", help="the command")
    parser.add_argument("--llc", default="llc-22", help="the peer")
    parser.add_argument("--lld", default="ld.lld-22", help="links the peer's code, which is not timed")
    parser.add_argument("--mcpu", default="gfx942,gfx1100", help="the processors")
    parser.add_argument("--rounds", type=int, default=7, help="a time is the least of so many")
    parser.add_argument("--chart", type=Path, metavar="SVG", help="draw the first processor's times here")
    tools, kernels = parser.parse_args(), all_kernels()

    for index, processor in enumerate(tools.mcpu.split(",")):
        print(f"{processor}. Each cell is Wavelift / llc. Instructions run and cycles are simulated.\n")
        print_row("kernel", "IR instructions", *(column[0] for column in COLUMNS))
        print_row(*["---"] * (2 + len(COLUMNS)))
        rows, bars = [], []
        for kernel in kernels:
            with tempfile.TemporaryDirectory() as here:
                ours, theirs = measure(tools, kernel, processor, Path(here))
            cells = (
                " / ".join(format(scale * getattr(side, field), style) for side in [ours, theirs])
                for _, field, scale, style in COLUMNS
            )
            print_row(kernel.name, f"{kernel.instructions:,}", *cells)
            rows.append([ours, theirs])
            bars.append(
                chart.Row(kernel.name, ours.seconds_less_start, theirs.seconds_less_start, ours.cycles / theirs.cycles)
            )
        print_ratios(rows)
        if tools.chart and index == 0:
            tools.chart.write_text(chart.svg(f"Compile time for {processor}", bars))


if __name__ == "__main__":
    main()
