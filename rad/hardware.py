"""Devices, threads and numeric precision."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache

import torch

from rad.errors import RadError

_MOST_THREADS = 8  # beyond this they wait for the interpreter; use workers


def pick_device(name: str) -> torch.device:
    device = torch.device(
        ("cuda" if torch.cuda.is_available() else "cpu") if name == "auto" else name
    )
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise RadError(
            f"device={name} is not available: PyTorch sees {torch.cuda.device_count()} GPU(s). Use device=cpu."
        )
    return device


@cache
def _has_bfloat16(device_type: str) -> bool:
    if device_type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def fast_products(device: torch.device) -> torch.autocast:
    """Run matrix products in bfloat16, where the hardware has it."""
    return torch.autocast(device.type, torch.bfloat16, enabled=_has_bfloat16(device.type))


@contextmanager
def thread_pool() -> Iterator[ThreadPoolExecutor]:
    """A thread for each core, with PyTorch single-threaded within each.

    The networks are too small for one operation to use several cores well. Whole batches in
    parallel do, and their results do not depend on the number of cores.
    """
    usual = torch.get_num_threads()
    torch.set_num_threads(1)
    pool = ThreadPoolExecutor(
        min(_cores(), _MOST_THREADS), initializer=torch.set_num_threads, initargs=(1,)
    )
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(usual)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
