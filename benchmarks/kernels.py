"""The kernels that the benchmarks compile: the examples, and larger ones that are generated here.

The generated ones are unrolled scalar code, as front ends hand to a code generator, with nothing left for an optimiser
to remove. All their arithmetic is exact, so two compilers' results are the same to the bit.
"""

import json
import random
import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[1]
EXAMPLES = ["saxpy", "collatz", "histogram", "reduce", "softmax", "gemm", "filter_bank"]

# A generated kernel has one workgroup. Each work-item has a column of its own in `x` and in `y`.
WORK_ITEMS = 256


@dataclass(frozen=True)
class Kernel:
    name: str
    source: str
    launch: str

    @property
    def instructions(self) -> int:
        return len(re.findall(r"^  [%a-z]", self.source, re.MULTILINE))


class Writer:
    """Writes a kernel `(ptr y, ptr x, i32 n)` of one element type, which is `float` or `i32`."""

    def __init__(self, name: str, element: str) -> None:
        self.name, self.element, self.lines, self.block = name, element, ["entry:"], "entry"
        item = self.value("call i32 @llvm.amdgcn.workitem.id.x()")
        self.x, self.y = (self.address(base, item) for base in ["%x", "%y"])

    def value(self, text: str) -> str:
        name = f"%v{len(self.lines)}"
        self.lines.append(f"  {name} = {text}")
        return name

    def op(self, name: str, left: object, right: object) -> str:
        return self.value(f"{name} {self.element} {left}, {right}")

    def call(self, intrinsic: str, *arguments: object) -> str:
        listed = ", ".join(f"{self.element} {argument}" for argument in arguments)
        return self.value(f"call {self.element} @llvm.{intrinsic}({listed})")

    def address(self, base: str, index: object) -> str:
        return self.value(f"getelementptr inbounds {self.element}, ptr addrspace(1) {base}, i32 {index}")

    def row(self, base: str, row: int) -> str:
        return self.address(base, row * WORK_ITEMS) if row else base

    def load(self, base: str, row: int) -> str:
        return self.value(f"load {self.element}, ptr addrspace(1) {self.row(base, row)}")

    def store(self, values: list[str]) -> None:
        for row, value in enumerate(values):
            address = self.row(self.y, row)
            self.lines.append(f"  store {self.element} {value}, ptr addrspace(1) {address}")

    def branch(self, how: str, next_block: str) -> None:
        self.lines += [f"  br {how}", f"{next_block}:"]
        self.block = next_block

    def finish(self, rows_read: int, rows_written: int, n: int = 0) -> Kernel:
        parameters = "ptr addrspace(1) noalias %y, ptr addrspace(1) noalias readonly %x, i32 %n"
        attributes = f'nounwind "amdgpu-flat-work-group-size"="{WORK_ITEMS},{WORK_ITEMS}"'
        head = f"define amdgpu_kernel void @{self.name}({parameters}) {attributes} {{"
        dtype = "float32" if self.element == "float" else "int32"
        launch = {
            "kernel": self.name,
            "groups": [1, 1, 1],
            "group_size": [WORK_ITEMS, 1, 1],
            "buffers": {
                "y": {"dtype": dtype, "shape": [rows_written, WORK_ITEMS]},
                "x": {"dtype": dtype, "shape": [rows_read, WORK_ITEMS], "random": 1},
            },
            "args": [{"buffer": "y"}, {"buffer": "x"}, {"hex": n.to_bytes(4, "little").hex()}],
        }
        return Kernel(self.name, "\n".join([head, *self.lines, "  ret void", "}", ""]), json.dumps(launch))


def register_tile(side: int, depth: int, trips: int = 4) -> Kernel:
    """The inner loop of a GEMM: `side` by `side` sums, unrolled `depth` times."""
    out, rows = Writer(f"tile_{side}x{side}", "float"), 2 * side * depth
    out.branch("label %loop", "loop")
    trip = out.value("phi i32 [ 0, %entry ], [ %trip.next, %loop ]")
    first_phi = len(out.lines)
    sums = [out.value("phi float [ 0.0, %entry ], [ {}, %loop ]") for _ in range(side * side)]
    base = out.address(out.x, out.value(f"mul nuw nsw i32 {trip}, {rows * WORK_ITEMS}"))
    for step in range(depth):
        factors = [out.load(base, 2 * side * step + at) for at in range(2 * side)]
        sums = [out.call("fma.f32", factors[at // side], factors[side + at % side], old) for at, old in enumerate(sums)]
    for at, last in enumerate(sums, first_phi):
        out.lines[at] = out.lines[at].format(last)
    out.lines.append(f"  %trip.next = add nuw nsw i32 {trip}, 1")
    out.branch(f"i1 {out.value('icmp ult i32 %trip.next, %n')}, label %loop, label %exit", "exit")
    out.store(sums)
    return out.finish(rows * trips, len(sums), trips)


def butterflies(points: int) -> Kernel:
    """A Walsh-Hadamard transform in registers. It has an FFT's flow of data, with all values live at once."""
    out = Writer(f"butterflies_{points}", "float")
    values = [out.load(out.x, row) for row in range(points)]
    for distance in (1 << stage for stage in range(points.bit_length() - 1)):
        for low in (at for at in range(points) if not at & distance):
            pair = values[low], values[low + distance]
            values[low], values[low + distance] = out.op("fadd", *pair), out.op("fsub", *pair)
    out.store(values)
    return out.finish(points, points)


def hash_rounds(rounds: int) -> Kernel:
    """Additions, rotations and exclusive ors on 16 words, as in a stream cipher."""
    out, choices = Writer(f"hash_{rounds}", "i32"), random.Random(1)
    words = [out.load(out.x, row) for row in range(16)]
    for _ in range(16 * rounds):
        a, b, c = choices.sample(range(16), 3)
        words[a] = out.op("add", words[a], words[b])
        mixed = out.op("xor", words[c], words[a])
        words[c] = out.call("fshl.i32", mixed, mixed, choices.randrange(1, 32))
    out.store(words)
    return out.finish(16, 16)


def guarded_taps(taps: int) -> Kernel:
    """A filter whose every load is behind a bounds check of its own, as in a padded convolution."""
    out, total = Writer(f"guarded_{taps}", "i32"), "0"
    bound = out.load(out.x, 0)
    for tap in range(taps):
        before, inside = out.block, out.op("icmp ugt", out.op("xor", bound, tap + 1), "%n")
        out.branch(f"i1 {inside}, label %load{tap}, label %join{tap}", f"load{tap}")
        loaded = out.load(out.x, tap + 1)
        out.branch(f"label %join{tap}", f"join{tap}")
        sample = out.value(f"phi i32 [ {loaded}, %load{tap} ], [ 0, %{before} ]")
        term = out.op("mul", sample, 2 * tap + 3)
        total = out.op("add", total, term) if tap else term
    out.store([total])
    return out.finish(taps + 1, 1, 20)


def example(name: str) -> Kernel:
    return Kernel(name, *((ROOT / "examples" / f"{name}.{kind}").read_text() for kind in ["ll", "json"]))


def all_kernels() -> list[Kernel]:
    """The smallest first."""
    generated = [register_tile(8, 8), register_tile(14, 32), register_tile(16, 4), butterflies(32), butterflies(128)]
    generated += [hash_rounds(20), hash_rounds(200), guarded_taps(49), guarded_taps(343)]
    return sorted([*map(example, EXAMPLES), *generated], key=lambda kernel: kernel.instructions)
