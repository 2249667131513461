import subprocess
import sys
import threading

import pytest
from threadpoolctl import ThreadpoolController

from lbl._base.pool import POOL
from lbl._base.threads import map_on_threads
from tests.helpers import trainer


def test_results_keep_their_order_and_an_error_ends_the_rest():
    assert map_on_threads(str, range(100), 3) == list(map(str, range(100)))
    begun = []
    with pytest.raises(ZeroDivisionError):
        map_on_threads(lambda n: begun.append(n) or 1 / n, range(10_000), 2)
    assert len(begun) < 20


def test_a_thread_can_go_on_after_the_main_one_has_ended():
    code = """if True:
        import threading
        from lbl._base.threads import map_on_threads
        def work():
            threading.main_thread().join()
            print(map_on_threads(abs, [-1, -2], 2))
        threading.Thread(target=work).start()
    """
    assert subprocess.check_output([sys.executable, "-c", code], timeout=60) == b"[1, 2]\n"


def test_a_run_starts_its_threads_once_and_ends_them(corpus, monkeypatch):
    started, start = [], threading.Thread.start
    monkeypatch.setattr(threading.Thread, "start", lambda own: started.append(own) or start(own))
    with POOL.run():
        for _ in range(50):
            map_on_threads(str, range(20), 3)
    assert 0 < len(started) < 20
    for thread in started:
        thread.join(10)
    assert not any(thread.is_alive() for thread in started)


def test_blas_has_one_thread_within_a_run_and_its_own_after(corpus):
    def limits(*_):
        seen.append(
            {own["num_threads"] for own in ThreadpoolController().select(user_api="blas").info()}
        )

    seen = []
    with ThreadpoolController().select(user_api="blas").limit(limits=3):
        trainer(epochs=1).train(corpus, callbacks=[limits])
        limits()
    assert seen == [{1}, {3}]
