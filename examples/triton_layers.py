"""Triton kernels of the kinds that models use, with masks at their edges."""

import triton
import triton.language as tl


@triton.jit
def matmul(out, a, b, m, n, k, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr, SUM: tl.constexpr):
    rows = tl.program_id(0) * M + tl.arange(0, M)[:, None]
    columns = tl.program_id(1) * N + tl.arange(0, N)[None, :]
    steps = tl.arange(0, K)
    left, right = a + rows % m * k + steps[None, :], b + steps[:, None] * n + columns % n
    total = tl.zeros((M, N), SUM)
    for start in range(0, k, K):
        tile = tl.load(left, mask=steps[None, :] < k - start, other=0)
        total = tl.dot(tile, tl.load(right, mask=steps[:, None] < k - start, other=0), total, out_dtype=SUM)
        left, right = left + K, right + K * n
    tl.store(out + rows * n + columns, tl.maximum(total, 0), mask=(rows < m) & (columns < n))


@triton.jit
def causal_attention(out, q, k, v, length, M: tl.constexpr, N: tl.constexpr, D: tl.constexpr):
    head, rows = tl.arange(0, D)[None, :], tl.program_id(0) * M + tl.arange(0, M)[:, None]
    queries = tl.load(q + rows * D + head, mask=rows < length, other=0)
    peak, weight = tl.full((M,), -1e30, tl.float32), tl.zeros((M,), tl.float32)
    total = tl.zeros((M, D), tl.float32)
    for start in range(0, tl.minimum(length, (tl.program_id(0) + 1) * M), N):
        others = start + tl.arange(0, N)
        place, is_inside = others[:, None] * D + head, others[:, None] < length
        scores = tl.dot(queries, tl.trans(tl.load(k + place, mask=is_inside, other=0))) * D**-0.5
        scores = tl.where(rows >= others[None, :], scores, -1e30)
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        shares, fade = tl.exp2(scores - new_peak[:, None]), tl.exp2(peak - new_peak)
        values = tl.load(v + place, mask=is_inside, other=0)
        total = tl.dot(shares.to(values.dtype), values, total * fade[:, None])
        peak, weight = new_peak, weight * fade + tl.sum(shares, 1)
    tl.store(out + rows * D + head, total / weight[:, None], mask=rows < length)


@triton.jit
def layer_norm(out, x, gain, width, B: tl.constexpr):
    columns = tl.arange(0, B)
    place, is_inside = tl.program_id(0).to(tl.int64) * width + columns, columns < width
    row = tl.load(x + place, mask=is_inside, other=0).to(tl.float32)
    centred = tl.where(is_inside, row - tl.sum(row) / width, 0)
    scaled = centred * tl.rsqrt(tl.sum(centred * centred) / width + 1e-5)
    tl.store(out + place, scaled * tl.load(gain + columns, mask=is_inside), mask=is_inside)


@triton.jit
def cross_entropy(out, logits, labels, width, B: tl.constexpr):
    row = logits + tl.program_id(0).to(tl.int64) * width
    peak, weight = -1e30, 0.0
    for start in range(0, width, B):
        columns = start + tl.arange(0, B)
        part = tl.load(row + columns, mask=columns < width, other=-1e4).to(tl.float32)
        new_peak = tl.maximum(peak, tl.max(part))
        peak, weight = new_peak, weight * tl.exp(peak - new_peak) + tl.sum(tl.exp(part - new_peak))
    label = tl.load(labels + tl.program_id(0))
    if label >= 0:
        tl.store(out + tl.program_id(0), peak + tl.log(weight) - tl.load(row + label))


@triton.jit
def gated_unit(out, x, gate, count, width, B: tl.constexpr):
    items = tl.program_id(0) * B + tl.arange(0, B)
    value = tl.load(x + items, mask=items < count).to(tl.float32)
    opening = tl.load(gate + items // width + items % width, mask=items < count).to(tl.float32)
    tl.store(out + items, value * opening * tl.sigmoid(opening) + tl.erf(value), mask=items < count)


@triton.jit
def scatter_sums(out, x, bins, count, B: tl.constexpr):
    items = tl.program_id(0) * B + tl.arange(0, B)
    sums = tl.cumsum(tl.load(x + items, mask=items < count, other=0))
    tl.atomic_add(out + tl.load(bins + items, mask=items < count, other=0), sums, mask=items < count, sem="relaxed")
