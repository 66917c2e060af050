"""Needs tinygrad. Its null device renders and compiles kernels for a GPU that is not there; the simulator runs them."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pytest

# tinygrad reads these when it is imported.
os.environ |= {"DEV": "NULL:AMDLLVM:gfx1100", "CACHELEVEL": "0", "PARALLEL": "0"}

from tinygrad import Device, Tensor
from tinygrad.device import CompileError
from tinygrad.runtime import ops_null
from tinygrad.runtime.support.elf import elf_loader

import wavelift
import wavelift.tinygrad

SAXPY = (Path(__file__).parents[2] / "examples" / "saxpy.ll").read_text()


class SimulatedProgram:
    def __init__(self, device, program):
        self.program = program

    def __call__(self, *buffers, global_size, local_size, vals=(), **rest):
        image, sections, _ = elf_loader(self.program.lib)
        assert len(image) > 0 and ".rodata" in [section.name for section in sections]
        wavelift.run(self.program.lib, self.program.name, global_size, local_size, [*buffers, *map(np.int32, vals)])


class HostAllocator(ops_null.NullAllocator):
    def _alloc(self, size, options):
        return np.zeros(size, np.uint8)

    def _offset(self, buffer, size, offset):
        return buffer[offset : offset + size]

    def _copyin(self, destination, source):
        destination[:] = np.frombuffer(source, np.uint8)

    def _copyout(self, destination, source):
        destination[:] = source.tobytes()


@pytest.fixture(scope="module")
def device():
    wavelift.tinygrad.enable()
    ops_null.NullProgram, ops_null.NullAllocator = SimulatedProgram, HostAllocator
    return Device[Device.DEFAULT]


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_a_product_and_a_softmax(device, dtype):
    a, b = (np.random.default_rng(1).standard_normal((2, 64, 64)) / 4).astype(dtype)
    weights = np.exp(a.astype(np.float64) @ b)
    result = Tensor(a).matmul(Tensor(b), dtype="float32").softmax().numpy()
    np.testing.assert_allclose(result, weights / weights.sum(1, keepdims=True), rtol=2e-3)


def test_a_refusal_is_tinygrads_error(device):
    with pytest.raises(CompileError, match="nonsense"):
        device.renderer.compiler.compile("define void @f() {\n  nonsense\n}")


def compile_in_worker(renderer):
    return renderer.compiler.compile(SAXPY)


def test_a_worker_process_follows(device):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        code = pool.submit(compile_in_worker, device.renderer).result()
    assert code == wavelift.compile(SAXPY, "gfx1100:cumode+").code
