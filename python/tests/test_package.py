import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import wavelift

SAXPY = Path(__file__).parents[2] / "examples" / "saxpy.ll"


def saxpy(y, x, count, target="gfx942"):
    code = wavelift.compile(SAXPY, target).code
    return wavelift.run(code, "saxpy", 2, 64, [y, x, np.float32(2), np.int32(count)])


@pytest.mark.parametrize("target", ["gfx942", "gfx1100"])
def test_a_kernel_changes_its_array(target):
    y, x = np.ones(100, np.float32), np.arange(100, dtype=np.float32)
    assert saxpy(y, x, 100, target).instructions > 0
    assert np.array_equal(y, 2 * x + 1)


def test_an_array_keeps_its_order_in_memory():
    y, x = np.zeros((2, 3), np.float32, order="F"), np.arange(6, dtype=np.float32)
    saxpy(y, x, 6)
    assert y.tolist() == [[0, 4, 8], [2, 6, 10]]


def test_a_fault_leaves_the_arrays_alone():
    y = np.ones(10, np.float32)
    with pytest.raises(wavelift.KernelFault, match=r"args\[\d\]"):
        saxpy(y, np.ones(10, np.float32), 11)
    assert (y == 1).all()


def test_arguments_that_a_kernel_cannot_take_are_named():
    whole = np.ones(10, np.float32)
    with pytest.raises(ValueError, match=r"args\[1\] overlaps"):
        saxpy(whole, whole[2:], 1)
    with pytest.raises(ValueError, match=r"args\[0\] is not a contiguous"):
        saxpy(whole[::2], whole.copy(), 1)
    with pytest.raises(TypeError, match=r"args\[0\] has no size"):
        wavelift.run(b"", "saxpy", 1, 1, [3])


def test_an_error_has_its_place_and_survives_pickling():
    with pytest.raises(wavelift.CompileError) as raised:
        wavelift.compile("define void @f() {\n  nonsense\n}", "gfx942")
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.file, error.line) == ("<source>", 2)
    assert str(error).startswith("<source>:2: ")


@pytest.mark.parametrize("contract", [False, True])
def test_contraction_is_as_asked(contract):
    source = """define amdgpu_kernel void @f(ptr addrspace(1) %p, float %a, float %b) {
      %product = fmul float %a, %a
      %sum = fadd float %product, %b
      store float %sum, ptr addrspace(1) %p
      ret void
    }"""
    assert (b"v_fma" in wavelift.compile(source, "gfx942", emit="asm", contract=contract).code) == contract


def test_the_report_explains():
    (kernel,) = wavelift.report(SAXPY.read_bytes(), "gfx942")
    assert (kernel["name"], kernel["occupancy"], kernel["occupancy_limited_by"]) == ("saxpy", 8, ["hardware"])


def test_the_command_gives_the_same_bytes(tmp_path):
    output = tmp_path / "saxpy.hsaco"
    subprocess.run([sys.executable, "-m", "wavelift", "compile", SAXPY, "--mcpu", "gfx942", "-o", output], check=True)
    assert output.read_bytes() == wavelift.compile(SAXPY, "gfx942").code
