"""Replays as compact text for a page. assets/unpack.js reads it.

A record becomes JSON in which each array is a description. The arrays' values follow as integers,
one byte plane after another, and the whole is deflated.
"""

import base64
import io
import json
import zlib
from typing import Any

import numpy as np
from PIL import Image

from rad.report.views import Pictures

# By the name of a field: its precision, and along which axis it is smooth enough that second
# differences are small.
_SMOOTH = {
    "points": (0.05, -2),
    "centres": (0.02, -2),
    "camera": (0.02, -2),
    "headings": (0.004, -1),
    "angle": (0.0002, -1),
}
_PRECISION = 0.01
_BIAS = 128  # leaves the upper planes of small values at 0
_QUALITY = 75
_PICTURES = "observed", "references"


def packed(record: tuple, lossless: bool = False) -> str:
    arrays: list[np.ndarray] = []

    def plain(name: str, value: Any) -> Any:
        if hasattr(value, "_asdict"):
            return {key: plain(key, each) for key, each in value._asdict().items()}
        if isinstance(value, list):
            return [plain(name, each) for each in value]
        if not isinstance(value, np.ndarray):
            return value
        if name in _PICTURES:
            return {"image": _webp(value, lossless), "height": value.shape[1]}
        unit, axis = _SMOOTH.get(name, (_PRECISION if value.dtype.kind == "f" else 1, 0))
        whole = np.rint(value / unit).astype("<i4")
        arrays.append(np.diff(np.diff(whole, 1, axis, 0), 1, axis, 0) if axis else whole)
        return {"shape": value.shape, "unit": unit, "axis": axis}

    text = json.dumps(plain("", record), separators=(",", ":")).encode()
    planes = (np.concatenate(arrays, axis=None) + _BIAS).astype("<i4").view(np.uint8).reshape(-1, 4)
    return _base64(zlib.compress(b"\n".join([text, planes.T.tobytes()]), 4))


def _webp(pictures: Pictures, lossless: bool) -> str:
    """One picture under another."""
    image, stream = Image.fromarray(np.concatenate(pictures)), io.BytesIO()
    image.save(stream, "WEBP", lossless=lossless, quality=_QUALITY, method=2)
    return f"data:image/webp;base64,{_base64(stream.getvalue())}"


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
