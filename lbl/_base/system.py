"""What this process may use: CPUs, memory and a folder for large temporary files.

All that only Linux has is here, and each function also works without it, as on macOS.
"""

from __future__ import annotations

import math
import mmap
import os
import platform
import re
import resource
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def _read(path: Path) -> str:
    try:
        return path.read_text()
    except (OSError, UnicodeError):
        return ""


def _numbers(path: Path) -> dict[str, int]:
    """The `name value` lines of a kernel file."""
    rows = (line.split() for line in _read(path).splitlines())
    return {row[0].rstrip(":"): int(row[1]) for row in rows if len(row) > 1 and row[1].isdigit()}


def _cgroups(controller: str, root: Path) -> Iterator[Path]:
    """The folders of this process's control group and its ancestors, in version 1 or 2."""
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            top = root / "sys/fs/cgroup" / (controller if controllers else "")
            own = Path(group.lstrip("/"))
            yield from (top / folder for folder in (own, *own.parents))


def _bound_cpus() -> frozenset[int]:
    if hasattr(os, "sched_getaffinity"):
        return frozenset(os.sched_getaffinity(0))
    return frozenset(range(os.cpu_count() or 1))


@contextmanager
def unbound() -> Iterator[frozenset[int]]:
    """Yields the CPUs that this process is bound to. Meanwhile it may use all that its job has."""
    bound = _bound_cpus()
    if not hasattr(os, "sched_setaffinity"):
        yield bound
        return
    try:
        with suppress(OSError):  # the kernel grants those that the job's cpuset has
            os.sched_setaffinity(0, range(max(os.cpu_count() or 1, max(bound) + 1)))
        yield bound
    finally:
        os.sched_setaffinity(0, bound)


def ask_for_huge_pages(memory: mmap.mmap) -> None:
    if hasattr(mmap, "MADV_HUGEPAGE"):
        with suppress(OSError):
            memory.madvise(mmap.MADV_HUGEPAGE)


def is_open_descriptor(path: str) -> bool:
    """Whether this absolute path leads to whatever the shell has opened."""
    return path in ("/dev/stdout", "/dev/stderr") or path.startswith(("/dev/fd/", "/proc/"))


def usable_cpus(root: Path = Path("/")) -> int:
    cpus = len(_bound_cpus())
    for group in _cgroups("cpu", root):
        quota = _read(group / "cpu.max").split() or [
            _read(group / name).strip() for name in ("cpu.cfs_quota_us", "cpu.cfs_period_us")
        ]
        if len(quota) == 2 and all(number.isdigit() for number in quota):
            cpus = min(cpus, math.ceil(int(quota[0]) / int(quota[1])))
    return max(cpus, 1)


def free_memory(root: Path = Path("/")) -> int:
    """Bytes that can still be had under the machine's, the cgroup's and the process's limits."""
    machine = _numbers(root / "proc/meminfo")
    if "MemAvailable" in machine:
        free = machine["MemAvailable"] * 1024
    else:
        free = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    for group in _cgroups("memory", root):
        # Past memory.high a process is not killed, but slowed to a crawl.
        names = ("memory.max", "memory.high", "memory.limit_in_bytes")
        if limits := [
            int(text) for name in names if (text := _read(group / name).strip()).isdigit()
        ]:
            used = _numbers(group / "memory.stat")  # cached files give way, so they do not count
            held = sum(used.get(name, 0) for name in ("anon", "total_rss"))
            free = min(free, min(limits) - held - used.get("total_shmem", used.get("shmem", 0)))
    process = _numbers(root / "proc/self/status")
    for kind, name in ((resource.RLIMIT_AS, "VmSize"), (resource.RLIMIT_DATA, "VmData")):
        cap = resource.getrlimit(kind)[0]
        if cap != resource.RLIM_INFINITY:
            free = min(free, cap - process.get(name, 0) * 1024)
    return max(free, 0)


def _held_in_memory(folder: str, root: Path) -> bool:
    rows = (line.split() for line in _read(root / "proc/self/mounts").splitlines())
    kinds = {Path(row[1]): row[2] for row in rows}
    real = Path(folder).resolve()
    return next((kinds[p] for p in (real, *real.parents) if p in kinds), "") in ("tmpfs", "ramfs")


def default_work_dir(root: Path = Path("/")) -> str:
    try:
        folder = tempfile.gettempdir()
    except FileNotFoundError:  # none is writable, which matters only to whoever then writes
        return "/tmp"
    if _held_in_memory(folder, root) and os.access("/var/tmp", os.W_OK):
        return "/var/tmp"
    return folder


def size_text(n_bytes: float) -> str:
    return f"{n_bytes / 1e9:,.1f} GB" if n_bytes >= 1e9 else f"{n_bytes / 1e6:,.0f} MB"


def cpu_name(root: Path = Path("/")) -> str:
    found = re.search(r"model name\s*: (.*)", _read(root / "proc/cpuinfo"))
    return found[1] if found else platform.processor() or platform.machine()
