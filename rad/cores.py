"""How many cores there are. This is apart from `hardware`, which imports PyTorch."""

import os

RAY_JOB = "RAY_JOB_CONFIG_JSON_ENV_VAR"
"""Set for a program that runs under `ray job submit`."""


def cores() -> int:
    """Those that this process may use. Ray tells a task its share by OMP_NUM_THREADS."""
    owned = os.process_cpu_count() or 1
    share = os.environ.get("OMP_NUM_THREADS", "")
    if share == "1" and RAY_JOB in os.environ:  # Ray gives a job's driver that, unasked
        share = ""
    return max(min(owned, int(share)), 1) if share.isdecimal() else owned
