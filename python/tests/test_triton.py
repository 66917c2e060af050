"""Needs Triton, and the path of libwavelift.so in WAVELIFT_LIBRARY."""

import os
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from triton_kernels import attention, build, gemm

import wavelift
import wavelift.triton


@pytest.fixture(autouse=True)
def fresh_triton(monkeypatch, tmp_path):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    yield
    wavelift.triton.disable()


@pytest.fixture(params=["library", "enable"])
def route(request, monkeypatch):
    if request.param == "library":
        monkeypatch.setenv("TRITON_AMD_CODEGEN_PATH", os.environ["WAVELIFT_LIBRARY"])
    else:
        wavelift.triton.enable()


def launch(kernel, groups, *args):
    work_items = kernel.metadata.num_warps * kernel.metadata.warp_size
    args = [*args, None, None]
    wavelift.run(kernel.asm["hsaco"], kernel.name, groups, work_items, args, dynamic_lds=kernel.metadata.shared)


def halves(count, shape):
    return [each.copy() for each in np.random.default_rng(1).standard_normal((count, *shape)).astype(np.float16)]


def is_llvms(kernel):
    return "; NumVgprs" in kernel.asm["amdgcn"]


def check_gemm(kernel, tile):
    a, b, c = halves(3, (128, 128))
    launch(kernel, (128 // tile, 128 // tile), a, b, c, np.int32(128), np.int32(128))
    np.testing.assert_allclose(c, a.astype(np.float32) @ b.astype(np.float32), rtol=2e-3, atol=2e-3)


@pytest.mark.parametrize("arch", ["gfx942", "gfx1100"])
def test_gemm(route, arch):
    kernel = build(gemm, arch, M=64, N=64, K=32)
    assert not is_llvms(kernel)
    assert ("v_mfma" if arch == "gfx942" else "v_wmma") in kernel.asm["amdgcn"]
    check_gemm(kernel, 64)


@pytest.mark.parametrize("arch", ["gfx942", "gfx1100"])
def test_attention(route, arch):
    q, k, v, out = halves(4, (128, 64))
    launch(build(attention, arch, M=64, N=32, D=64), 2, q, k, v, out, np.int32(128))
    shares = np.exp(q.astype(np.float64) @ k.T / 8)
    np.testing.assert_allclose(out, shares @ v / shares.sum(1, keepdims=True), atol=2e-3)


def test_the_assembly_has_the_counts_of_the_code(route):
    kernel = build(gemm, "gfx942", M=64, N=64, K=32)
    vgprs = re.search(r"\.vgpr_count:\s+(\d+)", kernel.asm["amdgcn"])[1]
    # In the code object this is MessagePack, in which a small number is one byte.
    assert b".vgpr_count" + bytes([int(vgprs)]) in kernel.asm["hsaco"]
    assert re.search(r"\.vgpr_spill_count:\s+0\n", kernel.asm["amdgcn"])
    assert b".debug_line" in kernel.asm["hsaco"]


def test_assembly_that_a_user_has_edited_is_assembled(route, monkeypatch, tmp_path):
    for name, value in [("KERNEL_DUMP", 1), ("ALWAYS_COMPILE", 1), ("DUMP_DIR", tmp_path / "dump")]:
        monkeypatch.setenv(f"TRITON_{name}", str(value))
    build(gemm, "gfx942", M=32, N=32, K=32)
    (assembly,) = tmp_path.glob("dump/*/*.amdgcn")
    assembly.write_text(assembly.read_text().replace("s_endpgm", "s_nop 11\n\ts_endpgm"))
    for other in set(assembly.parent.iterdir()) - {assembly}:
        other.unlink()
    for name, value in [("KERNEL_DUMP", 0), ("KERNEL_OVERRIDE", 1), ("OVERRIDE_DIR", tmp_path / "dump")]:
        monkeypatch.setenv(f"TRITON_{name}", str(value))
    kernel = build(gemm, "gfx942", M=32, N=32, K=32)
    assert "s_nop 11" in wavelift.disassemble(kernel.asm["hsaco"])
    check_gemm(kernel, 32)


def test_the_cache_keeps_the_compilers_apart():
    assert is_llvms(build(gemm, "gfx942", M=32, N=32, K=32))
    wavelift.triton.enable()
    assert not is_llvms(build(gemm, "gfx942", M=32, N=32, K=32))


def test_several_threads():
    wavelift.triton.enable()
    tiles = [16, 32, 64, 128]
    with ThreadPoolExecutor(4) as pool:
        kernels = pool.map(lambda tile: build(gemm, "gfx942", M=tile, N=tile, K=32), tiles)
    for kernel, tile in zip(kernels, tiles, strict=True):
        check_gemm(kernel, tile)


def test_falling_back_is_asked_for_and_announced():
    wavelift.triton.enable()
    with pytest.raises(ValueError, match="gfx908"):
        build(gemm, "gfx908", M=32, N=32, K=32)
    wavelift.triton.enable(fallback=True)
    with pytest.warns(UserWarning, match="leaves a kernel to LLVM"):
        assert is_llvms(build(gemm, "gfx908", M=32, N=32, K=32))
