"""A GEMM and an attention kernel, and how to compile them with no GPU."""

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def gemm(a, b, c, n, k, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    rows = tl.program_id(0) * M + tl.arange(0, M)[:, None]
    columns = tl.program_id(1) * N + tl.arange(0, N)[None, :]
    steps = tl.arange(0, K)
    total = tl.zeros((M, N), tl.float32)
    for start in range(0, k, K):
        left = tl.load(a + rows * k + start + steps[None, :])
        right = tl.load(b + (start + steps[:, None]) * n + columns)
        total = tl.dot(left, right, total)
    tl.store(c + rows * n + columns, total.to(tl.float16))


@triton.jit
def attention(q, k, v, out, length, M: tl.constexpr, N: tl.constexpr, D: tl.constexpr):
    head = tl.arange(0, D)[None, :]
    own = (tl.program_id(0) * M + tl.arange(0, M)[:, None]) * D + head
    queries = tl.load(q + own)
    peak, weight = tl.full((M,), float("-inf"), tl.float32), tl.zeros((M,), tl.float32)
    total = tl.zeros((M, D), tl.float32)
    for start in range(0, length, N):
        others = (start + tl.arange(0, N)[:, None]) * D + head
        scores = tl.dot(queries, tl.trans(tl.load(k + others))) * D**-0.5
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        shares, fade = tl.exp(scores - new_peak[:, None]), tl.exp(peak - new_peak)
        total = tl.dot(shares.to(tl.float16), tl.load(v + others), total * fade[:, None])
        peak, weight = new_peak, weight * fade + tl.sum(shares, 1)
    tl.store(out + own, (total / weight[:, None]).to(tl.float16))


def build(kernel, arch, **constants):
    """All pointers are to aligned halves, and all sizes are multiples of 16."""
    names = [name for name in kernel.arg_names if name not in constants]
    pointers = 3 if kernel is gemm else 4
    signature = {name: "*fp16" if at < pointers else "i32" for at, name in enumerate(names)}
    signature |= dict.fromkeys(constants, "constexpr")
    attributes = {(at,): [["tt.divisibility", 16]] for at in range(len(names))}
    target = GPUTarget("hip", arch, 64 if arch.startswith("gfx9") else 32)
    return triton.compile(ASTSource(kernel, signature, constants, attributes), target=target)
