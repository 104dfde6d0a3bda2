"""Times every output, model and interface on generated shots, beside the paper-size network.

Each case runs in a process of its own. "Cold" is its first run, from the start of the process;
"warm" is a second gap in that process. It runs on Linux.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
from pathlib import Path

from benchmarks.speed_cases import CASES, Case, write_inputs


def _timed(*command: str | Path) -> tuple[float, float, list[float]]:
    """A command's seconds, its peak memory in MB, and the numbers on its last line of output."""
    began = time.perf_counter()
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as run:
        assert run.stdout
        lines = [line.split()[1:] for line in run.stdout if line.startswith("timed ")]
        _, status, usage = os.wait4(run.pid, 0)
    if status:
        raise SystemExit(f"failed: {command}")
    megabytes = usage.ru_maxrss / 1e3
    return time.perf_counter() - began, megabytes, [float(x) for line in lines for x in line]


def measure(case: Case, folder: Path) -> str:
    """The case's row of the table."""
    # A command's peak memory starts from this process's, which must therefore stay small.
    with ProcessPoolExecutor(1) as pool:
        inputs = pool.submit(write_inputs, case, folder).result()
    python, warm, further = (sys.executable, "-m"), "", ""
    if case.interface in ("python", "operator"):
        cold, megabytes, times = _timed(
            *python, "benchmarks.speed_cases", str(CASES.index(case)), folder
        )
        cold -= times[0] + times[1]
        warm, further = f"{times[0]:.2f}", f"{1000 * times[1]:.0f}" * bool(times[1])
    else:
        single = case.interface == "blend" and case.files == 1
        options = [f"--model={case.model}", f"--out={folder / 'out'}" + ".blend" * single]
        if case.interface == "images":
            options += ["-n", str(case.inbetweens)]
        else:
            options += [f"--output={case.output}", f"--jobs={case.jobs}"]
        confined = ("env", "OMP_NUM_THREADS=1", "taskset", "-c", "0") * case.one_core
        cold, megabytes, _ = _timed(
            *confined, *python, "inktween", case.interface, *inputs, *options
        )
    defaults = asdict(Case(case.interface))
    changes = [f"{name} {value}" for name, value in asdict(case).items() if value != defaults[name]]
    cells = [case.interface, ", ".join(changes), f"{cold:.1f}", warm, further, f"{megabytes:.0f}"]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=sorted({case.interface for case in CASES}))
    parser.add_argument("--clips", type=Path, help="the judge's clips, to time those too")
    args = parser.parse_args()
    baseline = "from benchmarks.devices import baseline_seconds as b; print('timed', b('cpu', 2))"
    (paper,) = _timed(sys.executable, "-c", baseline)[2]
    print(f"Baseline, five 720 px frames: {paper:.1f} s\n")
    for output in ("strokes", "images", "raster", "traced") if args.clips else ():
        median, worst = _timed(sys.executable, "-m", "benchmarks.clips", args.clips, output)[2]
        print(f"{output}: median {median:.3f} s, {paper / median:.0f} x; worst {worst:.3f} s\n")
    print("| Interface | Case | Cold, s | Warm, s | Further inbetween, ms | Peak MB |")
    print("|---|---|---|---|---|---|")
    for case in CASES:
        if args.only in (None, case.interface):
            with tempfile.TemporaryDirectory() as folder:
                print(measure(case, Path(folder)), flush=True)


if __name__ == "__main__":
    main()
