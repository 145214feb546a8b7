"""Devices, threads and numeric precision."""

import ctypes
import platform
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache

import torch

from rad.cores import cores
from rad.errors import RadError

_MOST_THREADS = 8  # beyond this they wait for the interpreter; use workers


def pick_device(name: str) -> torch.device:
    device = torch.device(
        ("cuda" if torch.cuda.is_available() else "cpu") if name == "auto" else name
    )
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise RadError(
            f"device={name} is not available: PyTorch sees {torch.cuda.device_count()} GPU(s). "
            "Use device=cpu."
        )
    return device


@cache
def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies it natively."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def fast_products(device: torch.device) -> torch.autocast:
    """Run matrix products in bfloat16, where the hardware has it."""
    # All threads share autocast's cache of weights, so their timing would change the rounding.
    return torch.autocast(device.type, torch.bfloat16, has_bfloat16(device), cache_enabled=False)


def keep_freed_memory() -> None:
    """Have glibc reuse large blocks, for the whole process.

    By default it returns each to the system, and the next batch then spends a third of its time
    on page faults.
    """
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, top_pad, mmap_threshold = -1, -2, -3
        for option, megabytes in ((trim_threshold, 256), (top_pad, 64), (mmap_threshold, 32)):
            ctypes.CDLL(None).mallopt(option, megabytes << 20)


@contextmanager
def thread_pool(threads: int | None = None) -> Iterator[ThreadPoolExecutor]:
    """A thread for each core, with PyTorch single-threaded within each.

    The networks are too small for one operation to use several cores well. Whole batches in
    parallel do, and their results do not depend on the number of cores.
    """
    keep_freed_memory()
    usual = torch.get_num_threads()
    torch.set_num_threads(1)
    pool = ThreadPoolExecutor(
        min(threads or cores(), _MOST_THREADS), initializer=torch.set_num_threads, initargs=(1,)
    )
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(usual)
