"""Launches on the simulator, with NumPy arrays as buffers."""

from __future__ import annotations

import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from . import _native

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class KernelFault(Exception):
    """The kernel did what would go wrong on a GPU, such as an access outside a buffer. No array was changed."""


@dataclass(frozen=True)
class Lds:
    """An OpenCL `__local` argument of this many bytes."""

    size: int


@dataclass(frozen=True)
class Statistics:
    """The times come from a model, not from a GPU."""

    instructions: int
    cycles: float
    latency: int
    waves: int
    resident_groups: int


def run(
    code: bytes,
    kernel: str,
    groups: int | Sequence[int],
    group_size: int | Sequence[int],
    args: Sequence[NDArray[Any] | np.generic | bytes | Lds | None],
    *,
    dynamic_lds: int = 0,
) -> Statistics:
    """Runs a kernel of a code object on the simulator.

    An array is passed as a pointer, and is changed in place. A NumPy scalar or `bytes` is passed by value, and `None`
    is a null pointer.
    """
    # NumPy takes longer to import than most kernels take to compile.
    import numpy as np

    arrays: dict[str, NDArray[Any]] = {}
    arguments: list[str | int | bytes] = []
    for index, argument in enumerate(args):
        name = f"args[{index}]"
        if isinstance(argument, np.ndarray):
            if not argument.flags.forc or argument.dtype.hasobject:
                raise ValueError(f"{name} is not a contiguous array of numbers")
            name = next((known for known, array in arrays.items() if array is argument), name)
            if name not in arrays and any(np.may_share_memory(argument, array) for array in arrays.values()):
                raise ValueError(f"{name} overlaps another array")
            arrays[name] = argument
            arguments.append(name)
        elif isinstance(argument, np.generic):
            arguments.append(argument.tobytes())
        elif isinstance(argument, Lds):
            arguments.append(argument.size)
        elif argument is None or isinstance(argument, bytes):
            arguments.append(bytes(8) if argument is None else argument)
        else:
            raise TypeError(f"{name} has no size: pass a NumPy scalar, such as numpy.int32({argument!r})")

    before = {name: array.tobytes("A") for name, array in arrays.items()}
    shape = (_three_dimensions(groups), _three_dimensions(group_size), dynamic_lds)
    after, stdout, stderr, statistics = _native.run(code, kernel, shape, list(before.items()), arguments)
    changed = [name for name in arrays if after[name] != before[name]]
    for name in changed:
        if not arrays[name].flags.writeable:
            raise KernelFault(f"`{kernel}` writes to {name}, which is read-only")
    for name in changed:
        arrays[name].reshape(-1, order="A")[:] = np.frombuffer(after[name], arrays[name].dtype)
    sys.stdout.write(stdout)
    sys.stderr.write(stderr)
    return Statistics(**json.loads(statistics))


def _three_dimensions(sizes: int | Sequence[int]) -> tuple[int, ...]:
    given = tuple(sizes) if isinstance(sizes, Sequence) else (sizes,)
    return given + (1,) * (3 - len(given))
