"""Times each interface on the same small and large kernels, beside the Rust API.

Needs Triton, the Python package, a C compiler, and `cargo build --release --lib --bins --examples`. Triton wants the
assembly text as well as the code, so its routes are compared with the Rust API asked for both. Triton's own work is
left out.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from kernels import ROOT, Kernel, example
from timing import call_seconds, least_of_each, process_seconds
from triton import knobs

import wavelift
import wavelift.triton

sys.path.append(str(ROOT / "examples"))

from triton_kernels import attention, build

PROCESSOR = "gfx942"
# An interface compiles so many times in its turn, so that the caches are its own.
REPEATS = 10

RUST, RUST_WITH_TEXT = "Rust", "Rust, with assembly text"


def start_worker(program: Path, file: Path) -> subprocess.Popen[str]:
    return subprocess.Popen([program, file, PROCESSOR], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def in_worker(worker: subprocess.Popen[str], request: str) -> float:
    assert worker.stdin and worker.stdout
    print(REPEATS, request, file=worker.stdin, flush=True)
    return float(worker.stdout.readline())


def in_python(call: Callable[[], object]) -> float:
    return min(call_seconds(call) for _ in range(REPEATS))


def triton_stages(source: str) -> Callable[[], object]:
    """The last two stages of a compile, as Triton gets them from our hook."""
    stages: dict[str, Any] = {"amdgcn": None}
    options = SimpleNamespace(arch=PROCESSOR, enable_fp_fusion=False)
    knobs.runtime.add_stages_inspection_hook(None, stages, options, None, None)
    return lambda: stages["hsaco"](stages["amdgcn"](source, {}), {})


def commands(wavelift: Path, file: Path, launch: str) -> dict[str, list[object]]:
    """Each is a new process. `run` follows `compile`, whose code it takes."""
    job = [file, "--mcpu", PROCESSOR]
    found: dict[str, list[object]] = {
        "`wavelift compile`": [wavelift, "compile", *job],
        "`wavelift report`": [wavelift, "report", *job],
        "`wavelift opt`": [wavelift, "opt", *job, "--passes", "simplify,guard(licm)", "-o", "-"],
    }
    if launch:
        file.with_suffix(".json").write_text(launch)
        found["`wavelift run`"] = [wavelift, "run", file.with_suffix(".hsaco"), file.with_suffix(".json")]
    return found


def measure(release: Path, kernel: Kernel, rounds: int, here: Path) -> dict[str, float]:
    file, c_program, source = here / "kernel.ll", here / "time_c_api", kernel.source
    file.write_text(source)
    flags = [f"-I{ROOT}/crates/capi/include", f"-L{release}", f"-Wl,-rpath,{release}", "-lwavelift"]
    subprocess.run(["cc", "-O2", ROOT / "benchmarks" / "time_c_api.c", *flags, "-o", c_program], check=True)
    with start_worker(release / "examples" / "time_rust_api", file) as rust, start_worker(c_program, file) as c:
        timers: dict[str, Callable[[], float]] = {
            RUST: partial(in_worker, rust, "code"),
            "C": partial(in_worker, c, "code"),
            "Python": partial(in_python, partial(wavelift.compile, source, PROCESSOR)),
            RUST_WITH_TEXT: partial(in_worker, rust, "assembly"),
            "Triton, `libwavelift.so`": partial(in_worker, c, "triton"),
            "Triton, `enable()`": partial(in_python, triton_stages(source)),
        }
        for name, command in commands(release / "wavelift", file, kernel.launch).items():
            timers[name] = partial(process_seconds, command)
        return dict(zip(timers, least_of_each(list(timers.values()), rounds), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "target" / "release")
    parser.add_argument("--rounds", type=int, default=30, help="each interface has so many turns")
    parser.add_argument("files", type=Path, nargs="*", help="LLVM text to time in place of the usual kernels")
    arguments = parser.parse_args()
    # Cores can differ in speed.
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    wavelift.triton.enable()
    with tempfile.TemporaryDirectory() as here:
        os.environ["TRITON_CACHE_DIR"] = here
        large = Kernel("Triton's attention", build(attention, PROCESSOR, M=128, N=64, D=64).asm["llir"], "")
        given = [Kernel(path.name, path.read_text(), "") for path in arguments.files]
        kernels = given or [example("saxpy"), example("gemm"), large]
        columns = [measure(arguments.build.resolve(), it, arguments.rounds, Path(here)) for it in kernels]

    def cell(name: str, times: dict[str, float]) -> str:
        if name not in times:
            return "no launch"
        added = times[name] / times[RUST_WITH_TEXT if name.startswith("Triton") else RUST] - 1
        return f"{times[name] * 1e3:.3f}" + ("" if name == RUST or name.startswith("`") else f" ({added:+.0%})")

    print("| ms |", " | ".join(f"{kernel.name}, {kernel.instructions:,} instructions" for kernel in kernels), "|")
    print("| --- " * (1 + len(kernels)) + "|")
    for name in columns[0]:
        print(f"| {name} |", " | ".join(cell(name, times) for times in columns), "|")


if __name__ == "__main__":
    main()
