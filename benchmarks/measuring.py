"""Timing, and the rows of the table."""

import platform
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from rad.cores import cores
from rad.report.tables import Table

ROUNDS = 5


@dataclass
class Row:
    work: str
    value: float
    unit: str
    target: float | None = None
    at_most: bool = False
    against_peer: bool = False
    """Whether the target is a multiple of highway-env's steps per second."""
    note: str = ""


def seconds(work: Callable[[], Any]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def median_seconds(*works: Callable[[], Any], rounds: int = ROUNDS) -> list[float]:
    """The median time of each, after a warm-up. They take turns, so that drift hits all alike."""
    times = [[seconds(work) for work in works] for _ in range(rounds + 1)][1:]
    return [statistics.median(each) for each in zip(*times, strict=True)]


def rad_command(*words: object) -> None:
    """Run the command line as a user would: a whole new process."""
    done = subprocess.run(
        [sys.executable, "-m", "rad", *map(str, words)], capture_output=True, text=True
    )
    if done.returncode:
        raise RuntimeError(done.stderr)


def machine() -> str:
    names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"{names[0] if names else platform.machine()}, {cores()} cores, "
        f"Python {platform.python_version()}, torch {torch.__version__}"
    )


def markdown(header: list[str], lines: Iterable[list[str]]) -> str:
    return Table(header, list(lines)).markdown()
