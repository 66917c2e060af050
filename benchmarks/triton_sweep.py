"""The example layers over several tiles, head sizes and types, each with a small launch."""

import sys
from dataclasses import dataclass
from typing import Any

import triton
import triton.language as tl
from kernels import ROOT
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

sys.path.append(str(ROOT / "examples"))

from triton_layers import causal_attention, cross_entropy, gated_unit, layer_norm, matmul, scatter_sums


@dataclass(frozen=True)
class Case:
    kernel: Any
    # The element types of the pointers, of which the first is the output.
    pointers: list[str]
    sizes: list[int]
    constants: dict[str, Any]
    groups: tuple[int, int] = (2, 1)
    warps: int = 4

    @property
    def name(self) -> str:
        tile = "x".join(str(value) for value in self.constants.values() if isinstance(value, int))
        return f"{self.kernel.__name__} {self.pointers[1]} {tile}"

    def build(self, arch: str) -> Any:
        """With Triton's own LLVM. Like its launcher, this tells Triton which sizes are multiples of 16."""
        types = [f"*{element}" for element in self.pointers] + ["i32"] * len(self.sizes)
        signature = dict(zip(self.kernel.arg_names, types + ["constexpr"] * len(self.constants), strict=True))
        numbers = [0] * len(self.pointers) + self.sizes
        attributes = {(at,): [["tt.divisibility", 16]] for at, number in enumerate(numbers) if number % 16 == 0}
        target = GPUTarget("hip", arch, 64 if arch.startswith("gfx9") else 32)
        source = ASTSource(self.kernel, signature, self.constants, attributes)
        return triton.compile(source, target=target, options={"num_warps": self.warps})


def product(element: str, m: int, n: int, k: int, warps: int, depth: int = 256) -> Case:
    output, total = ("i32", tl.int32) if element == "i8" else (element, tl.float32)
    constants = {"M": m, "N": n, "K": k, "SUM": total}
    return Case(matmul, [output, element, element], [m, n, depth], constants, (1, 1), warps)


def attention(element: str, m: int, n: int, head: int, warps: int) -> Case:
    return Case(causal_attention, [element] * 4, [2 * m], {"M": m, "N": n, "D": head}, warps=warps)


CASES = [
    product("fp16", 16, 64, 128, 2),
    product("fp16", 64, 256, 32, 8),
    product("fp16", 128, 32, 64, 4, depth=250),
    product("bf16", 32, 128, 64, 4),
    product("bf16", 256, 64, 16, 4),
    product("fp32", 32, 64, 16, 4),
    product("i8", 64, 128, 64, 4),
    attention("fp16", 32, 64, 32, 2),
    attention("fp16", 64, 16, 256, 4),
    attention("bf16", 128, 16, 64, 8),
    attention("bf16", 64, 64, 128, 4),
    Case(layer_norm, ["bf16"] * 3, [3072], {"B": 4096}, warps=8),
    Case(layer_norm, ["fp32"] * 3, [1000], {"B": 1024}),
    Case(layer_norm, ["fp16"] * 3, [320], {"B": 512}, warps=1),
    Case(cross_entropy, ["fp32", "bf16", "i64"], [5003], {"B": 1024}),
    Case(cross_entropy, ["fp32", "fp32", "i32"], [8192], {"B": 2048}, warps=8),
    Case(gated_unit, ["fp16"] * 3, [2000, 80], {"B": 1024}),
    Case(gated_unit, ["fp32"] * 3, [500, 7], {"B": 256}),
    Case(scatter_sums, ["fp32", "fp32", "i32"], [1000], {"B": 512}),
    Case(scatter_sums, ["i32", "i32", "i64"], [256], {"B": 128}, warps=2),
]
