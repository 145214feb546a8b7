"""Reading a pickle without running what it says."""

import collections
import pickle
from pathlib import Path
from typing import Any

import numpy as np

from rad.errors import RadError


class _ArrayType:
    """Stands for `numpy.ndarray`, which, if called, could build objects from raw addresses."""


def _empty_array(*_: Any) -> np.ndarray:
    return np.empty(0, np.int8)


def _latin1(text: str, _: str) -> bytes:
    return text.encode("latin1")


_NUMPY_CONSTRUCTORS = {
    ("multiarray", "_reconstruct"): _empty_array,
    ("multiarray", "scalar"): np.float64(0).__reduce__()[0],
    ("numeric", "_frombuffer"): np.empty(1).__reduce_ex__(5)[0],
}
_ADMITTED: dict[tuple[str, str], Any] = {
    ("numpy", "ndarray"): _ArrayType,
    ("numpy", "dtype"): np.dtype,
    ("collections", "defaultdict"): collections.defaultdict,
    ("collections", "OrderedDict"): collections.OrderedDict,
    ("_codecs", "encode"): _latin1,  # how protocol 2 spells bytes
    ("__builtin__", "long"): int,
    ("__builtin__", "unicode"): str,
    **{
        (builtins, kind.__name__): kind
        for builtins in ("builtins", "__builtin__")
        for kind in (bool, int, float, str, bytes, list, tuple, dict, set, frozenset)
    },
    **{
        (f"numpy.{core}.{module}", name): function
        for core in ("core", "_core")
        for (module, name), function in _NUMPY_CONSTRUCTORS.items()
    },
}


class _DataOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _ADMITTED:
            raise RadError(
                f"refused: loading this pickle would run {module}.{name}. Only arrays and plain "
                "containers are read; save the scenario as a plain dict"
            )
        return _ADMITTED[module, name]


def load_data(file: Path) -> Any:
    with file.open("rb") as stream:
        try:
            return _DataOnly(stream).load()
        except RadError:
            raise
        except Exception as error:  # a damaged pickle can raise nearly anything
            raise RadError(f"cut short, or not a pickle ({error}). Copy the file again") from error
