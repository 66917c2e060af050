"""CPU time, which other work on the machine can only raise. So a figure is the least of several."""

import os
import time
from collections.abc import Callable, Sequence


def process_seconds(command: Sequence[object]) -> float:
    """Of a new process, from its start to its end."""
    words = [str(word) for word in command]
    silence = (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)
    _, status, usage = os.wait4(os.posix_spawnp(words[0], words, os.environ, file_actions=[silence]), 0)
    if status != 0:
        raise SystemExit(f"this failed: {' '.join(words)}")
    return usage.ru_utime + usage.ru_stime


def call_seconds(call: Callable[[], object]) -> float:
    start = time.process_time()
    call()
    return time.process_time() - start


def least_of_each(timers: Sequence[Callable[[], float]], rounds: int) -> list[float]:
    """The timers take turns, so that a busy spell meets them all."""
    return [min(times) for times in zip(*([timer() for timer in timers] for _ in range(rounds)), strict=True)]
