"""The decorator that every Numba kernel uses."""

import hashlib
import os
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
from numpy.typing import NDArray

from rad.storage import CACHE

type Record = Any
"""One row of a structured array. Inside a kernel its fields are attributes."""
type Records = NDArray[Any]
"""A structured array."""
wide: Callable[[Any], float] = np.float64
"""Tables hold float32, and kernels compute in float64."""

_ROOT = Path(__file__).parents[2]
_CACHE = Path(os.environ.get("NUMBA_CACHE_DIR") or CACHE)


def record(**fields: str) -> np.dtype[Any]:
    """A structured dtype, aligned so that kernels read it at full speed."""
    return np.dtype(list(fields.items()), align=True)


@cache
def _digest(module: str) -> str:
    """A hash of a module's source and of all the rad modules that it imports."""
    source = (_ROOT / f"{module.replace('.', '/')}.py").read_text(encoding="utf-8")
    imported = re.findall(r"^from (rad\.\S+) import", source, flags=re.MULTILINE)
    return hashlib.sha256("".join([source, *map(_digest, imported)]).encode()).hexdigest()[:16]


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first use and cache on disk.

    Kernels cannot allocate or return arrays to Python: the caller passes in what they write to.
    That spares them reference counting, which would cost more than their arithmetic.

    Numba checks only the kernel's own file for changes, although it compiles in the kernels and
    constants of other files. So the cache folder is keyed on those too.
    """
    usual = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(_CACHE / _digest(function.__module__))
    try:
        compile_ = numba.njit(
            cache=True, nogil=True, error_model="numpy", fastmath={"contract"}, _nrt=False
        )
        return cast(Function, compile_(function))
    finally:
        numba.config.CACHE_DIR = usual
