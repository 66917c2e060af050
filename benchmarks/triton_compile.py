"""Times a whole `triton.compile` over a sweep of GEMM and attention kernels, with LLVM and by both of our routes.

Needs Triton, the Python package, and `cargo build --release`.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

import wavelift.triton

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "python" / "tests"))

from triton_kernels import attention, build, gemm

SWEEP = [(gemm, {"M": m, "N": n, "K": k}) for m, n, k in [(32, 32, 32), (64, 64, 32), (128, 64, 64), (128, 128, 32)]]
SWEEP += [(attention, {"M": m, "N": n, "D": d}) for m, n, d in [(64, 32, 64), (128, 64, 64), (128, 32, 128)]]


def sweep_seconds(arch: str) -> float:
    """CPU time with an empty cache, after one compile has loaded everything."""
    with tempfile.TemporaryDirectory() as os.environ["TRITON_CACHE_DIR"]:
        build(gemm, arch, M=16, N=16, K=16)
        start = time.process_time()
        for kernel, constants in SWEEP:
            build(kernel, arch, **constants)
        return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--library", default=str(ROOT / "target" / "release" / "libwavelift.so"))
    library = parser.parse_args().library
    for arch in ["gfx942", "gfx1100"]:
        llvm = sweep_seconds(arch)
        os.environ["TRITON_AMD_CODEGEN_PATH"] = library
        code_generator = sweep_seconds(arch)
        del os.environ["TRITON_AMD_CODEGEN_PATH"]
        wavelift.triton.enable()
        everything = sweep_seconds(arch)
        wavelift.triton.disable()
        print(
            f"{arch:8} LLVM {llvm:.2f} s   library {code_generator:.2f} s ({llvm / code_generator:.2f}x)"
            f"   enable() {everything:.2f} s ({llvm / everything:.2f}x)"
        )


if __name__ == "__main__":
    main()
