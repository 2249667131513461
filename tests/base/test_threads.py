import subprocess
import sys

import pytest

from lbl._base.threads import map_on_threads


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
