"""Records the profile that guides release builds, and the order in which the linker lays out functions.

Run it after changing hot code or Rust's version. It needs Triton, tinygrad, Valgrind, and `opt` and `llvm-profdata`
of the LLVM that `rustc -vV` names.
"""

import argparse
import os
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
sys.path.append(str(ROOT / "benchmarks"))

from kernels import all_kernels
from triton_sweep import CASES

# Each processor with its weight.
PROCESSORS = {"gfx942": 3, "gfx1100": 3, "gfx950": 1, "gfx1201": 1}
# A module is compiled about as often as it fits in so many bytes, so that the large ones do not drown the rest.
BYTES_EACH = 150_000
MOST_REPEATS = 6


def run(*command: object, **environment: str) -> None:
    subprocess.run([str(word) for word in command], check=True, cwd=ROOT, env=os.environ | environment)


def as_library(source: str, copies: int = 3) -> str:
    """Makes a module's kernel a helper that several kernels call, beside a lookup table, as in OpenCL and HIP libraries."""
    head = re.search(r"define [^@]*amdgpu_kernel void (@[\w.]+)(\(.*\))( [^()]*){", source)
    assert head
    name, parameters, attributes = head.groups()
    signature = f"{parameters}{attributes} {{\n  call void {name}{parameters}\n  ret void\n}}"
    kernels = [f"define amdgpu_kernel void {name}_{at}{signature}" for at in range(copies)]
    entries = ", ".join(f"i32 {random.Random(at).randint(-(2**31), 2**31 - 1)}" for at in range(1024))
    helper = source.replace(head[0], f"define internal void {name}{parameters}{attributes}{{")
    return "\n".join([helper, *kernels, f"@table = addrspace(4) constant [1024 x i32] [{entries}]\n"])


def write_modules(processor: str, directory: Path, opt: str) -> None:
    """Most inputs have been through LLVM's optimiser, but not all, and some are bitcode."""
    directory.mkdir(parents=True)
    run(sys.executable, HERE / "tinygrad_kernels.py", directory, DEV=f"NULL:AMDLLVM:{processor}", PARALLEL="0")
    for at, kernel in enumerate(all_kernels()):
        (directory / f"own-{at}.ll").write_text(kernel.source)
    optimise = [opt, "-O2", "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={processor}", "-disable-verify"]
    for at, source in enumerate(sorted(directory.iterdir())):
        form, suffix = (["-S"], ".O2.ll") if at % 4 else ([], ".bc")
        run(*optimise, *form, source, "-o", source.with_suffix(suffix))
    for at, source in enumerate(sorted(directory.glob("*.O2.ll"))[::3]):
        (directory / f"library-{at}.ll").write_text(as_library(source.read_text()))
    for at, case in enumerate(CASES):
        (directory / f"triton-{at}.ll").write_text(case.build(processor).asm["llir"])


def exercise(wavelift: Path, processor: str, directory: Path) -> None:
    code, assembly = directory.with_suffix(".hsaco"), directory.with_suffix(".s")
    for source in sorted(directory.iterdir()):
        compile_it = [wavelift, "compile", source, "--mcpu", processor, "--jobs", 1]
        for _ in range(PROCESSORS[processor] * min(1 + BYTES_EACH // source.stat().st_size, MOST_REPEATS)):
            run(*compile_it, "-o", code)
        if source.name.startswith("triton-1"):
            run(*compile_it, "--emit", "asm", "-o", assembly)
            run(wavelift, "asm", assembly, "--mcpu", processor, "-o", code)
    # The tests' kernels reach the rarer paths. Some are for other processors, and are refused.
    for source in sorted(ROOT.glob("crates/*/tests/**/*.ll")):
        subprocess.run([wavelift, "compile", source, "--mcpu", processor, "-o", code], check=False, capture_output=True)


def commonest_functions(wavelift: Path, work: Path) -> list[str]:
    """The symbols that compiles enter, by how many of them do. The command maps those between the markers at once."""
    compiles: Counter[str] = Counter()
    trace = ["valgrind", "-q", "--tool=callgrind", "--demangle=no", f"--callgrind-out-file={work}/calls"]
    for processor, weight in PROCESSORS.items():
        for source in sorted((work / processor).iterdir())[:: 24 // weight + 1]:
            run(*trace, wavelift, "compile", source, "--mcpu", processor, "--jobs", 1, "-o", work / "code")
            compiles.update(sorted(set(re.findall(r"fn=\(\d+\) ([\w$.]+)\n", (work / "calls").read_text()))))
    counts = [(symbol, count) for symbol, count in compiles.most_common() if not symbol.startswith("0x")]
    common = sum(3 * count >= counts[0][1] for _, count in counts)
    symbols = [symbol for symbol, _ in counts]
    return ["wavelift_common_code_start", *symbols[:common], "wavelift_common_code_end", *symbols[common:]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--opt", default="opt-22")
    parser.add_argument("--profdata", default="llvm-profdata-22")
    tools, target = parser.parse_args(), ROOT / "target"
    build = ["cargo", "build", "--release", "--bins", "--target-dir"]
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        run(*build, work, WAVELIFT_RECORD_PROFILE="1")
        os.environ["LLVM_PROFILE_FILE"] = f"{work}/%m.profraw"
        for processor in PROCESSORS:
            write_modules(processor, work / processor, tools.opt)
            exercise(work / "release" / "wavelift", processor, work / processor)
        run(tools.profdata, "merge", "--sparse", *work.glob("*.profraw"), "-o", HERE / "wavelift.profdata")
        (HERE / "rustc-version.txt").write_bytes(subprocess.check_output(["rustc", "-vV"]))
        run(*build, target)
        order = commonest_functions(target / "release" / "wavelift", work)
    (HERE / "order.txt").write_text("".join(f"{symbol}\n" for symbol in order))
    # Cargo knows nothing of the order, so this makes it link again.
    (ROOT / "crates" / "cli" / "src" / "main.rs").touch()


if __name__ == "__main__":
    main()
