"""The example launches give what NumPy computes, and NumPy reads and writes the command's `.npy` files."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import wavelift

EXAMPLES = Path(__file__).parents[2] / "examples"


def run(kernel, target, launch, directory):
    code = directory / "code.hsaco"
    code.write_bytes(wavelift.compile(EXAMPLES / f"{kernel}.ll", target).code)
    subprocess.run([sys.executable, "-m", "wavelift", "run", code, launch, "--out", directory / "out"], check=True)
    return {path.stem: np.load(path) for path in directory.glob("out/*.npy")}


def collatz_steps(n):
    steps = 0
    while n > 1:
        n, steps = 3 * n + 1 if n % 2 else n // 2, steps + 1
    return steps


def product_of_halves(a, b, c):
    return c, a.astype(np.float64) @ b.T


# From the buffers after the launch: the result, and what it should be.
CHECKS = {
    "collatz": lambda steps: (steps, [collatz_steps(2**32 - 512 + i) for i in range(1024)]),
    "histogram": lambda counts, bytes: (counts, np.bincount(bytes, minlength=256)),
    "reduce": lambda sums, x: (sums, x.sum(1)),
    "softmax": lambda y, x: (y, np.exp(x) / np.exp(x).sum(1, keepdims=True)),
    "gemm": lambda a, b, c: (c, a.T @ b),
    "filter_bank": lambda out, gains, samples: (out, np.outer(gains, np.arange(1, 49)) * samples.sum()),
}
CASES = [(kernel, target) for kernel in CHECKS for target in ["gfx942", "gfx1100"]]
CASES += [("gemm_mfma", "gfx942"), ("gemm_wmma", "gfx1100"), ("gemm_wmma4", "gfx1201")]


@pytest.mark.parametrize(("kernel", "target"), CASES)
def test_an_example_does_what_it_says(kernel, target, tmp_path):
    result, expected = CHECKS.get(kernel, product_of_halves)(
        **run(kernel, target, EXAMPLES / f"{kernel}.json", tmp_path)
    )
    assert result.any()
    np.testing.assert_allclose(result, expected, rtol=1e-6 if kernel == "softmax" else 0)


def test_arrays_keep_their_type_shape_and_order(tmp_path):
    unused = {
        "scalar": np.array(3.5),
        "empty": np.zeros((0, 2), np.int8),
        "truths": np.array([True, False]),
        "waves": np.array([1j], np.complex64),
        "records": np.array([(1, (2, 3))], [("size", "<i4"), ("pair", "<f2", 2)]),
    }
    arrays = {"y": np.ones((2, 3), np.float32, order="F"), "x": np.arange(6, dtype=np.float32), **unused}
    for name, array in arrays.items():
        np.save(tmp_path / name, array)
    launch = json.loads((EXAMPLES / "saxpy.json").read_text())
    launch["buffers"] = {name: {"npy": f"{name}.npy"} for name in arrays}
    (tmp_path / "launch.json").write_text(json.dumps(launch))
    after = run("saxpy", "gfx942", tmp_path / "launch.json", tmp_path)
    assert after["y"].tolist() == [[1, 2, 3], [1.5, 2.5, 3.5]]
    for name, array in unused.items():
        np.testing.assert_array_equal(after[name], array, strict=True)
