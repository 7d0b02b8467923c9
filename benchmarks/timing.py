"""Wall-clock timing of function calls and of complete commands."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from typing import NamedTuple

# A child process inherits its parent's peak memory, so a small intermediate process runs and measures the command.
_MEASUREMENT_SCRIPT = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


class Measurement(NamedTuple):
    """A command's wall-clock time, and the peak resident memory of its largest process."""

    seconds: float
    megabytes: float


def time_call(function: Callable[[], object], repeats: int = 3) -> float:
    """Return the minimum time in seconds of `repeats` calls of `function`."""
    durations = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        durations.append(time.perf_counter() - start)
    return min(durations)


def measure_command(*arguments: object, repeats: int = 1, cpu_count: int | None = None) -> Measurement:
    """Return the fastest of `repeats` runs of `sentwise` with `arguments`, on `cpu_count` CPUs or on all of them."""
    command = [sys.executable, "-c", _MEASUREMENT_SCRIPT, sys.executable, "-m", "sentwise", *map(str, arguments)]

    def set_cpu_affinity() -> None:
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cpu_count])

    preexec_fn = None if cpu_count is None else set_cpu_affinity
    measurements = []
    for _ in range(repeats):
        stdout = subprocess.run(command, capture_output=True, check=True, preexec_fn=preexec_fn).stdout
        measurements.append(Measurement(*map(float, stdout.split())))
    return min(measurements)
