"""Times a whole `triton.compile` over a sweep of GEMM and attention kernels, with LLVM and by both of our routes.

Needs Triton, the Python package, and `cargo build --release`.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable
from functools import partial

from kernels import ROOT
from timing import call_seconds, least_of_each

import wavelift.triton

sys.path.append(str(ROOT / "examples"))

from triton_kernels import attention, build, gemm

SWEEP = [(gemm, {"M": m, "N": n, "K": k}) for m, n, k in [(32, 32, 32), (64, 64, 32), (128, 64, 64), (128, 128, 32)]]
SWEEP += [(attention, {"M": m, "N": n, "D": d}) for m, n, d in [(64, 32, 64), (128, 64, 64), (128, 32, 128)]]


def seconds(compile_kernel: Callable[[], object], library: str | None = None, enabled: bool = False) -> float:
    """With an empty cache."""
    os.environ.pop("TRITON_AMD_CODEGEN_PATH", None)
    if library:
        os.environ["TRITON_AMD_CODEGEN_PATH"] = library
    (wavelift.triton.enable if enabled else wavelift.triton.disable)()
    with tempfile.TemporaryDirectory() as os.environ["TRITON_CACHE_DIR"]:
        return call_seconds(compile_kernel)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--library", default=str(ROOT / "target" / "release" / "libwavelift.so"))
    parser.add_argument("--mcpu", default="gfx942,gfx1100")
    parser.add_argument("--rounds", type=int, default=5, help="a kernel's time is the least of so many")
    arguments = parser.parse_args()
    routes = [partial(seconds), partial(seconds, library=arguments.library), partial(seconds, enabled=True)]
    for arch in arguments.mcpu.split(","):
        compiles = [partial(build, kernel, arch, **constants) for kernel, constants in SWEEP]
        times = [least_of_each([partial(route, each) for route in routes], arguments.rounds) for each in compiles]
        llvm, library, enabled = map(sum, zip(*times, strict=True))
        print(
            f"{arch:8} LLVM {llvm:.2f} s   library {library:.2f} s ({llvm / library:.2f}x)"
            f"   enable() {enabled:.2f} s ({llvm / enabled:.2f}x)"
        )


if __name__ == "__main__":
    main()
