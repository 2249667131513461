import mmap
import os
import tempfile
from pathlib import Path

import pytest

from lbl._base import system
from lbl._engine.parameters import zero_rows
from lbl._mpi.cpus import seat
from tests.helpers import TOPICS, put, trainer

GB = 10**9


@pytest.mark.parametrize(
    ("cgroup", "files"),
    [
        (
            "0::/job/step",
            {
                "job/cpu.max": "250000 100000",
                "job/step/cpu.max": "max 100000",
                "job/memory.max": str(3 * GB),
                "job/memory.stat": f"anon {GB}\nfile {GB}",
                "job/step/memory.max": "max",
            },
        ),
        (
            "4:cpu,cpuacct:/outside/the/container\n3:memory:/outside",
            {
                "cpu/cpu.cfs_quota_us": "250000",
                "cpu/cpu.cfs_period_us": "100000",
                "memory/memory.limit_in_bytes": str(3 * GB),
                "memory/memory.stat": f"total_rss {GB}\ntotal_cache {GB}",
            },
        ),
    ],
)
def test_cgroup_limits(cgroup, files, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    put("proc/meminfo", "MemAvailable: 100000000 kB")
    assert system.usable_cpus(Path()) == 64
    put("proc/self/cgroup", cgroup)
    for name, content in files.items():
        put(f"sys/fs/cgroup/{name}", content)
    assert system.usable_cpus(Path()) == 3
    assert system.free_memory(Path()) == 2 * GB


def test_the_cache_avoids_a_temporary_folder_in_memory(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    put("proc/self/mounts", "disk / ext4 rw 0 0")
    assert system.default_work_dir(Path()) == str(tmp_path)
    put("proc/self/mounts", f"disk / ext4 rw 0 0\ntmpfs {tmp_path.resolve().parent} tmpfs rw 0 0")
    assert system.default_work_dir(Path()) == "/var/tmp"


def test_memory_high_is_a_limit_too(tmp_path):
    files = {
        "proc/self/cgroup": "0::/job\n",
        "proc/meminfo": "MemAvailable: 9000000 kB\n",
        "sys/fs/cgroup/job/memory.max": "max\n",
        "sys/fs/cgroup/job/memory.high": "5000\n",
        "sys/fs/cgroup/job/memory.stat": "anon 1000\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert system.free_memory(tmp_path) == 4000


def test_a_system_without_linuxs_calls(monkeypatch, corpus):
    for owner, name in (
        (os, "sched_getaffinity"),
        (os, "sched_setaffinity"),
        (mmap, "MADV_HUGEPAGE"),
    ):
        monkeypatch.delattr(owner, name, raising=False)
    monkeypatch.setattr(system, "_read", lambda path: "")  # no /proc, and no /sys
    assert system.usable_cpus() == os.cpu_count()
    assert system.free_memory() == os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    assert system.default_work_dir() == tempfile.gettempdir()
    assert seat("mac", None).bound == set(range(os.cpu_count()))
    assert not zero_rows(1 << 16, 16).any()
    assert trainer(threads=None).train(corpus).most_similar("cat")[0][0] in TOPICS[0]
