"""Clears up after a private Ray, once its owner has closed our input or been killed.

Ray's agents would otherwise outlive a `kill -9` by minutes, and its folder would stay for good.
"""

import shutil
import sys
from contextlib import suppress

import psutil


def _belongs(process: psutil.Process, folder: str) -> bool:
    line = " ".join(process.cmdline())
    if line.startswith("ray::"):  # such a title has replaced the arguments
        return any(file.path.startswith(folder) for file in process.open_files())
    return "/ray/" in line and f"={folder}" in line


if __name__ == "__main__":
    sys.stdin.read()
    for each in psutil.process_iter():
        with suppress(psutil.Error):
            if _belongs(each, sys.argv[1]):
                each.kill()
    shutil.rmtree(sys.argv[1], ignore_errors=True)
