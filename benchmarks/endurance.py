"""Runs that are killed at random, and the memory of a long one. Both use two Ray workers."""

import argparse
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
from safetensors import safe_open

from benchmarks.measuring import seconds

_SIGNALS = signal.SIGKILL, signal.SIGKILL, signal.SIGINT, signal.SIGTERM
_SHORT = "preset=smoke", "pretrain.steps=300", "rl.steps=40000", "validations=3", "workers=2"
# Saving every second, a short run has as many checkpoints to be caught in as a long one.
_RAD = (
    "import sys; from rad.training import checkpoints; checkpoints._INTERVAL = 1.0;"
    "from rad.cli.main import main; sys.exit(main())"
)


def _start(out: Path, *words: str, saving_often: bool = True) -> subprocess.Popen:
    rad = ["-c", _RAD] if saving_often else ["-m", "rad"]
    line = [sys.executable, *rad, "train", f"out={out}", "device=cpu", *words]
    with out.with_suffix(".log").open("a") as log:
        return subprocess.Popen(line, stdout=log, stderr=log)


def _stage(out: Path) -> str:
    marks = {
        "report.html": "after the end",
        "planner": "evaluation and report",
        "checkpoints/pretrain.safetensors": "pre-training",
    }
    if any(out.glob("checkpoints/rl.*")) and not (out / "planner").exists():
        return "RL"
    return next((stage for mark, stage in marks.items() if (out / mark).exists()), "start-up")


def kills(scratch: Path, count: int, seed: int) -> None:
    """Each run is stopped until an attempt outlasts its moment, and must end as the whole one."""
    whole = seconds(lambda: _start(scratch / "whole", *_SHORT).wait())
    files = "planner/trained.safetensors", "eval/safety-512/trained/clips.csv"
    expected = [(scratch / "whole" / file).read_bytes() for file in files]
    rng, stops, runs = np.random.default_rng(seed), Counter(), 0
    while stops.total() < count:
        out, runs = scratch / f"run-{runs}", runs + 1
        while True:
            process = _start(out, *_SHORT)
            with suppress(subprocess.TimeoutExpired):
                process.wait(rng.uniform(0.05, 0.7) * whole if stops.total() < count else None)
                break
            children = psutil.Process(process.pid).children(recursive=True)
            process.send_signal(how := _SIGNALS[stops.total() % len(_SIGNALS)])
            process.wait(60)
            left = psutil.wait_procs(children, timeout=10)[1]
            if left := [each for each in left if each.status() != psutil.STATUS_ZOMBIE]:
                sys.exit(f"{how.name} left {left} running")
            stops[how.name, _stage(out)] += 1
        if process.returncode or expected != [(out / file).read_bytes() for file in files]:
            sys.exit(f"{out.name} ended otherwise:\n{out.with_suffix('.log').read_text()[-2000:]}")
    print(f"{stops.total()} stops in {runs} runs. All ended with the same weights and results.")
    for (how, stage), times in sorted(stops.items()):
        print(f"  {how}, last saved in {stage}: {times}")


def memory(scratch: Path, minutes: float, init: Path) -> None:
    """The private memory of all of a run's processes, as the median of each sixth of its time."""
    words = f"init={init}", "rl.steps=100000000", "validations=200"
    process, samples = _start(scratch / "long", *words, saving_often=False), []
    deadline = time.monotonic() + 60 * minutes
    while time.monotonic() < deadline:
        time.sleep(5)
        if process.poll() is not None:
            sys.exit((scratch / "long.log").read_text()[-2000:])
        with suppress(psutil.Error):
            driver = psutil.Process(process.pid)
            sizes = [each.memory_info() for each in (driver, *driver.children(recursive=True))]
            own, *others = ((each.rss - each.shared) / 1e6 for each in sizes)
            samples.append((own, sum(others)))
    process.terminate()
    process.wait()
    with safe_open(scratch / "long/checkpoints/rl.safetensors", "pt") as saved:
        print(f"{int(saved.metadata()['step']):,} environment steps in {minutes:g} minutes.\n")
    print("| until minute | driver, MB | workers and Ray, MB |\n|---|---|---|")
    for part, some in enumerate(np.array_split(samples, 6), 1):
        print("| {:g} | {:,.0f} | {:,.0f} |".format(minutes * part / 6, *np.median(some, axis=0)))


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.endurance", description=__doc__)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--init", type=Path, default=Path("rad/bundled"))
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if given.kills:
            kills(Path(scratch), given.kills, given.seed)
        if given.minutes:
            memory(Path(scratch), given.minutes, given.init)


if __name__ == "__main__":
    main()
