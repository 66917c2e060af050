"""Times each interface on the same small and large kernels, beside the Rust API.

Needs Triton, the Python package, and `cargo build --release --lib --bins --examples`. Triton wants the assembly text as
well as the code, so its routes are compared with the Rust API asked for both. Triton's own work is left out.
"""

import argparse
import ctypes
import os
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from kernels import ROOT, Kernel, example, register_tile
from timing import call_seconds, least_of_each, process_seconds
from triton import knobs
from triton.backends.amd import compiler as triton_amd

import wavelift
import wavelift.triton

PROCESSOR = "gfx942"
TRIPLE = "amdgcn-amd-amdhsa"
# An interface compiles so many times in its turn, so that the caches are its own.
REPEATS = 5

RUST, RUST_WITH_TEXT = "Rust", "Rust, with assembly text"


def in_rust(worker: subprocess.Popen[str], outputs: str) -> float:
    assert worker.stdin and worker.stdout
    print(REPEATS, outputs, file=worker.stdin, flush=True)
    return float(worker.stdout.readline())


def through_c(path: Path, source: bytes) -> Callable[[], object]:
    library, processor = ctypes.CDLL(str(path)), PROCESSOR.encode()
    library.wavelift_compile.argtypes = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_char_p, ctypes.c_uint32]
    library.wavelift_compile.restype = ctypes.c_void_p
    library.wavelift_free.argtypes = [ctypes.c_void_p]
    return lambda: library.wavelift_free(library.wavelift_compile(source, len(source), processor, 0))


def through_triton_library(path: Path, source: str) -> Callable[[], object]:
    """Triton's wrappers would turn the text into bitcode with LLVM. They pass it on as it is here."""
    os.environ["TRITON_AMD_CODEGEN_PATH"] = str(path)
    triton_amd.llvm = SimpleNamespace(to_bitcode=lambda text, fusion: text.encode())
    triton_amd._upgrade_legacy_named_barrier_address_spaces = lambda text: text
    switches = ["enable_fp_fusion", "disable_optimization", "canonicalize_gep", "dump_ir", "enable_timing"]
    options = {"flags": [], "disabled_passes": "", **dict.fromkeys(switches, False)}
    return lambda: triton_amd.assemble_amdgcn(
        triton_amd.compile_amdgpu(source, TRIPLE, PROCESSOR, "", **options), PROCESSOR, ""
    )


def through_triton_stages(source: str) -> Callable[[], object]:
    wavelift.triton.enable()
    stages: dict[str, Any] = {"amdgcn": None}
    options = SimpleNamespace(arch=PROCESSOR, enable_fp_fusion=False)
    knobs.runtime.add_stages_inspection_hook(None, stages, options, None, None)
    return lambda: stages["hsaco"](stages["amdgcn"](source, {}), {})


def measure(build: Path, kernel: Kernel, rounds: int, here: Path) -> dict[str, float]:
    file, source, library = here / "kernel.ll", kernel.source, build / "libwavelift.so"
    file.write_text(source)

    def repeated(call: Callable[[], object]) -> Callable[[], float]:
        return lambda: min(call_seconds(call) for _ in range(REPEATS))

    rust = [str(build / "examples" / "time_rust_api"), str(file), PROCESSOR]
    with subprocess.Popen(rust, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as worker:
        timers: dict[str, Callable[[], float]] = {
            RUST: partial(in_rust, worker, "code"),
            "C": repeated(through_c(library, source.encode())),
            "Python": repeated(lambda: wavelift.compile(source, PROCESSOR)),
            "command, a new process": partial(
                process_seconds, [build / "wavelift", "compile", file, "--mcpu", PROCESSOR]
            ),
            RUST_WITH_TEXT: partial(in_rust, worker, "assembly"),
            "Triton, `libwavelift.so`": repeated(through_triton_library(library, source)),
            "Triton, `enable()`": repeated(through_triton_stages(source)),
        }
        return dict(zip(timers, least_of_each(list(timers.values()), rounds), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "target" / "release")
    parser.add_argument("--rounds", type=int, default=40, help="each interface has so many turns")
    parser.add_argument("files", type=Path, nargs="*", help="LLVM text to time in place of the usual kernels")
    arguments = parser.parse_args()
    given = [Kernel(path.name, path.read_text(), "") for path in arguments.files]
    kernels = given or [example("saxpy"), example("gemm"), register_tile(14, 32)]
    with tempfile.TemporaryDirectory() as here:
        columns = [measure(arguments.build.resolve(), kernel, arguments.rounds, Path(here)) for kernel in kernels]

    def cell(name: str, times: dict[str, float]) -> str:
        base = times[RUST_WITH_TEXT if name.startswith("Triton") else RUST]
        return f"{times[name] * 1e3:.3f} ms" + ("" if name == RUST else f" ({times[name] / base - 1:+.0%})")

    print(
        "| interface |", " | ".join(f"{kernel.name}, {kernel.instructions:,} instructions" for kernel in kernels), "|"
    )
    print("| --- " * (1 + len(kernels)) + "|")
    for name in columns[0]:
        print(f"| {name} |", " | ".join(cell(name, times) for times in columns), "|")


if __name__ == "__main__":
    main()
