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

_KB = 1024  # bytes in the kernel's unit of memory
_MB = 1e6
_GB = 1e9


def _read(path: Path) -> str:
    try:
        return path.read_text()
    except (OSError, UnicodeError):
        return ""


def _numbers(path: Path) -> dict[str, int]:
    """Returns the `name value` lines of a kernel file, as a dictionary."""
    numbers = {}
    for line in _read(path).splitlines():
        match line.split():
            case [name, value, *_] if value.isdigit():
                numbers[name.rstrip(":")] = int(value)
    return numbers


def _cgroups(controller: str, root: Path) -> Iterator[Path]:
    """Yields the folders of this process's control group and its ancestors, in version 1 or 2."""
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers:  # version 2 has one tree for all controllers
            top = root / "sys/fs/cgroup"
        elif controller in controllers.split(","):
            top = root / "sys/fs/cgroup" / controller
        else:
            continue
        own = Path(group.lstrip("/"))
        for folder in (own, *own.parents):
            yield top / folder


def _bound_cpus() -> frozenset[int]:
    if hasattr(os, "sched_getaffinity"):
        return frozenset(os.sched_getaffinity(0))
    return frozenset(range(os.cpu_count() or 1))


@contextmanager
def unbound() -> Iterator[frozenset[int]]:
    """Yields the CPUs that this process is bound to. Within the block, the process may use all the
    CPUs that its job has."""
    bound = _bound_cpus()
    if not hasattr(os, "sched_setaffinity"):
        yield bound
        return
    try:
        with suppress(OSError):  # the kernel grants those that the job's cpuset has
            n_cpus = max(os.cpu_count() or 1, max(bound) + 1)
            os.sched_setaffinity(0, range(n_cpus))
        yield bound
    finally:
        os.sched_setaffinity(0, bound)


def ask_for_huge_pages(memory: mmap.mmap) -> None:
    """Asks the kernel to put this memory on huge pages, where the system has them."""
    if hasattr(mmap, "MADV_HUGEPAGE"):
        with suppress(OSError):
            memory.madvise(mmap.MADV_HUGEPAGE)


def is_open_descriptor(path: str) -> bool:
    """Returns whether this absolute path leads to whatever the shell has opened."""
    return path in ("/dev/stdout", "/dev/stderr") or path.startswith(("/dev/fd/", "/proc/"))


def _cpu_quota(group: Path) -> int | None:
    """Returns how many CPUs' time a control group grants, rounded up, or None for no limit."""
    numbers = _read(group / "cpu.max").split()
    if not numbers:  # version 1
        names = ("cpu.cfs_quota_us", "cpu.cfs_period_us")
        numbers = [_read(group / name).strip() for name in names]
    match numbers:
        case [quota, period] if quota.isdigit() and period.isdigit():
            return math.ceil(int(quota) / int(period))
    return None


def usable_cpus(root: Path = Path("/")) -> int:
    """Returns how many CPUs this process can keep busy, under its binding and its quotas."""
    n_cpus = len(_bound_cpus())
    for group in _cgroups("cpu", root):
        if (quota := _cpu_quota(group)) is not None:
            n_cpus = min(n_cpus, quota)
    return max(n_cpus, 1)


def _free_on_machine(root: Path) -> int:
    machine = _numbers(root / "proc/meminfo")
    if "MemAvailable" in machine:
        return machine["MemAvailable"] * _KB
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def _free_in_cgroups(root: Path) -> Iterator[int]:
    """Yields the bytes that are left in each control group that has a limit."""
    # Past memory.high a process is not killed, but slowed to a crawl.
    names = ("memory.max", "memory.high", "memory.limit_in_bytes")
    for group in _cgroups("memory", root):
        texts = [_read(group / name).strip() for name in names]
        limits = [int(text) for text in texts if text.isdigit()]
        if limits:
            used = _numbers(group / "memory.stat")  # cached files give way, so they do not count
            private = used.get("anon", 0) + used.get("total_rss", 0)
            shared = used.get("total_shmem", used.get("shmem", 0))
            yield min(limits) - private - shared


def _free_in_process(root: Path) -> Iterator[int]:
    """Yields the bytes that are left under each of the process's own limits."""
    used = _numbers(root / "proc/self/status")
    for kind, name in ((resource.RLIMIT_AS, "VmSize"), (resource.RLIMIT_DATA, "VmData")):
        limit, _ = resource.getrlimit(kind)
        if limit != resource.RLIM_INFINITY:
            yield limit - used.get(name, 0) * _KB


def free_memory(root: Path = Path("/")) -> int:
    """Returns the bytes that can still be had under the limits of the machine, the control groups
    and the process."""
    amounts = [_free_on_machine(root), *_free_in_cgroups(root), *_free_in_process(root)]
    return max(min(amounts), 0)


def _held_in_memory(folder: str, root: Path) -> bool:
    file_systems = {}
    for line in _read(root / "proc/self/mounts").splitlines():
        _, mount_point, file_system, *_ = line.split()
        file_systems[Path(mount_point)] = file_system
    real = Path(folder).resolve()
    for place in (real, *real.parents):
        if place in file_systems:
            return file_systems[place] in ("tmpfs", "ramfs")
    return False


def default_work_dir(root: Path = Path("/")) -> str:
    """Returns a folder for large temporary files, on a disk if possible and not in memory."""
    try:
        folder = tempfile.gettempdir()
    except FileNotFoundError:  # none is writable, which matters only to whoever then writes
        return "/tmp"
    if _held_in_memory(folder, root) and os.access("/var/tmp", os.W_OK):
        return "/var/tmp"
    return folder


def size_text(n_bytes: float) -> str:
    """Returns a size for a message, in MB or GB."""
    if n_bytes >= _GB:
        return f"{n_bytes / _GB:,.1f} GB"
    return f"{n_bytes / _MB:,.0f} MB"


def cpu_name(root: Path = Path("/")) -> str:
    """Returns the CPU's model, or failing that its architecture."""
    if found := re.search(r"model name\s*: (.*)", _read(root / "proc/cpuinfo")):
        return found[1]
    return platform.processor() or platform.machine()
