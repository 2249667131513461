import doctest
import runpy
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_worked_examples_print_what_the_manual_shows():
    runpy.run_path(str(ROOT / "examples" / "make_data.py"), run_name="__main__")
    result = doctest.testfile(str(ROOT / "docs" / "examples.md"), module_relative=False)
    assert result.attempted > 20 and not result.failed
