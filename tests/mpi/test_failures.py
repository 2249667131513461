import itertools
import os
import signal
import sys
import threading
import time

import numpy as np
import pytest

from lbl import LBLError
from lbl._mpi.cpus import Seat, threads_of, warn_of_idle_cpus
from tests.helpers import QUICK, command, put, run, topic_sentences, trainer
from tests.mpi.ranks import finished, on_ranks, outcome, python, train


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["good.jsonl", "--dimm=3"], 2, "did you mean '--dim'"),
        (["missing.txt"], 1, "there is no file 'missing.txt'"),
        (["good.jsonl", "*.csv"], 1, "no file matches '*.csv'"),
        (["good.jsonl", "bad.jsonl"], 1, "bad.jsonl, line 2"),
        (["good.jsonl", "--min-count=9999"], 1, "leaves no word"),
        (["good.jsonl", "--lr=1e4", "--optimizer=sgd"], 1, "training diverged"),
        (
            ["good.jsonl", "--save-model=m.lbl", "-o", "/dev/full"],
            1,
            "the trained model is in m.lbl",
        ),
    ],
)
def test_an_error_ends_all_ranks_with_one_message(arguments, status, message):
    put("good.jsonl", "".join(f'{{"text": "{text}"}}\n' for text in topic_sentences()))
    put("bad.jsonl", '{"text": "a b"}\n{"text": \n')
    result = train(3, *QUICK, "--quiet", "-o", "v.txt", *arguments)
    assert result.returncode == status
    (line,) = result.stderr.splitlines()
    assert message in line
    assert ("(on rank 1, " in line) == ("bad.jsonl" in arguments)


def fail_at_each_step(comm):
    """Rank 1 fails before its first transfer, then before its second, and so on."""
    from lbl._mpi.wire import Wire

    together, errors = Wire._together, []
    texts = topic_sentences(20)
    for step in itertools.chain(range(60), itertools.count(60, 17)):
        calls = itertools.count()

        def failing(*arguments, calls=calls, step=step, **named):
            if comm.rank == 1 and next(calls) == step:
                raise MemoryError(step)
            return together(*arguments, **named)

        Wire._together = failing
        error = outcome(lambda: trainer("d-cbow", epochs=1, comm=comm).train(texts))
        if error is None:
            return errors
        errors.append((type(error), error.args == (step,), error.__notes__[0][:9]))


def test_a_failure_at_any_step_reaches_all():
    first, second = on_ranks(2, fail_at_each_step)
    assert len(first) > 70
    assert first == second == [(MemoryError, True, "on rank 1")] * len(first)


def odd_failures(comm):
    class Unpicklable(Exception):
        pass

    def texts():
        for number in itertools.count():
            if comm.rank == 1 and number == 1000:
                raise Unpicklable("in a generator")
            yield f"endless text of rank{comm.rank}"

    errors = [outcome(lambda: trainer(comm=comm).train(texts()))]
    errors.append(outcome(lambda: trainer(dim=5 + comm.rank, comm=comm).train(["a b"])))
    return [(isinstance(error, LBLError), str(error)) for error in errors]


def test_a_rank_that_is_still_reading_hears_of_an_error():
    settings = (True, "dim is 5 on rank 0, but 6 on rank 1; all ranks need the same")
    assert on_ranks(2, odd_failures) == [
        [(True, "rank 1 failed with Unpicklable: in a generator"), settings],
        [(False, "in a generator"), settings],
    ]


def stuck(comm):
    from lbl._mpi.wire import Wire

    Wire.patience = 0.3

    def texts():
        yield from ["a b"] * 100
        if not comm.rank:
            put("stuck", "")
            time.sleep(999)
        while not os.path.exists("stuck"):  # until then, rank 0 would still hear the alarm
            time.sleep(0.01)
        raise OSError("the disk is gone")

    trainer(comm=comm).train(texts())


def test_a_rank_that_does_not_answer_is_ended_by_force():
    result = finished(2, python(stuck))
    assert result.returncode
    assert result.stderr.count("the disk is gone") == 1
    assert "ended by force" in result.stderr


def interrupted_while_waiting(comm):
    from lbl._mpi.wire import Wire

    Wire.patience = 0.3
    if comm.rank:
        threading.Timer(1, os.kill, [os.getpid(), signal.SIGINT]).start()
    trainer(comm=comm).train(["a b"] if comm.rank else (time.sleep(999) for _ in "a"))


def test_a_signal_does_not_wait_for_ever_for_a_stuck_rank():
    result = finished(2, python(interrupted_while_waiting))
    assert result.returncode
    assert "ended by force" in result.stderr


def out_of_step(comm):
    from lbl._mpi.wire import Wire

    return str(outcome(lambda: Wire(comm).add_up(np.zeros(1 + comm.rank))))


def test_ranks_that_expect_different_transfers_make_none():
    assert on_ranks(2, out_of_step) == [
        f"the ranks are out of step; rank {rank} came for a sum of {size} bytes"
        for rank, size in enumerate([8, 16])
    ]


@pytest.mark.parametrize("name", ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"])
def test_a_launcher_of_another_library(corpus, name):
    options = {"env": {**os.environ, name: "4"}, "text": True}
    refused = run("lbl-train", "--mpi", corpus, *QUICK, "-o", "v.txt", **options)
    assert refused.returncode == 2
    assert f"started 4 copies ({name}), but MPI sees 1" in refused.stderr
    warned = run("lbl-train", corpus, *QUICK, "-o", "v.txt", **options)
    assert warned.returncode == 0
    assert f"warning: this is one of 4 copies ({name})" in warned.stderr


def test_mpi4py_is_needed_only_with_the_flag(corpus):
    put("hidden/mpi4py.py", "raise ImportError('not installed')")
    options = {"env": {**os.environ, "PYTHONPATH": "hidden"}, "text": True}
    assert run("lbl-train", corpus, *QUICK, "-o", "v.txt", **options).returncode == 0
    assert "lbl[mpi]" in run("lbl-train", "--mpi", corpus, "-o", "v.txt", **options).stderr


def seats(*bindings, host="a", available=16, asked=None):
    return [Seat(host, frozenset(cpus), available, asked) for cpus in bindings]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("ranks", "threads"),
    [
        (seats(*[range(16)] * 3), [5, 5, 5]),
        (seats(range(8), range(8, 16), range(8, 16)), [8, 4, 4]),
        (seats(range(16)) + seats(range(16), range(16), host="b"), [16, 8, 8]),
        (seats(range(16), range(16), available=4), [2, 2]),  # a cgroup's quota
        (seats(*[range(2)] * 3, available=2), [1, 1, 1]),
        (seats([0], [1], asked=1), [1, 1]),
    ],
)
def test_ranks_divide_a_machine(ranks, threads):
    assert [threads_of(rank, ranks) for rank in ranks] == threads
    warn_of_idle_cpus(ranks)


@pytest.mark.skipif(sys.platform != "linux" or os.cpu_count() < 2, reason="nothing to bind")
def test_a_binding_that_idles_the_machine_is_warned_of_once(corpus):
    bound = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    line = command("lbl-train", "--mpi", corpus, "--epochs=1", "-o", "v.txt")
    assert finished(2, [*bound, *line]).stderr.count("are bound to 1 of its") == 1
    assert "bound" not in finished(2, line).stderr
