"""What the commands share: flags from declared options, messages, signals and exit statuses."""

from __future__ import annotations

import argparse
import functools
import io
import json
import logging
import os
import re
import signal
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, NoReturn

from lbl._base.errors import InputWarning, LBLError, UsageError, described, suggestion
from lbl._base.options import Record, declared
from lbl._base.progress import tell
from lbl._engine.plan import instruction_set
from lbl._engine.settings import RENAMED
from lbl._io.locations import shown, suffix, with_urls_shown
from lbl._io.output import check_outputs, files_among
from lbl._text.options import CorpusOptions
from lbl._version import VERSION

_INPUTS = ("subject", "read_vocab", "stop_words", "phrase_list", "init_vectors")  # flags for files
_MODELS = ("--save-model", "--checkpoint")
INPUT_HELP = "a file, folder, glob, URL or prepared corpus; - is stdin"


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> NoReturn:
        print(f"lbl {VERSION} (SIMD: {instruction_set()})")
        parser.exit()


class Once(argparse.Action):
    """For a flag that people repeat in the hope of naming several things."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: Any,
        option_string: str | None = None,
    ) -> None:
        if getattr(namespace, self.dest, None) not in (None, values):
            parser.error(f"{option_string} is given twice, and takes only one value")
        setattr(namespace, self.dest, values)


def _or_true(parse: Callable[[str], Any]) -> Callable[[str], Any]:
    return functools.wraps(parse)(lambda text: parse(text) if text else True)


def _unmarked(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_unmarked, value))
    return value.removeprefix("\0") if isinstance(value, str) else value


def _transport_params(text: str) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(params := json.loads(text), dict):
            return params
    raise argparse.ArgumentTypeError("expected a JSON object")  # without its secrets


class Parser(argparse.ArgumentParser):
    def __init__(self, prog: str, **options: Any) -> None:
        super().__init__(prog, allow_abbrev=False, **options)
        self._alone: set[str] = set()
        self.add_argument(
            "--version", action=_Version, nargs=0, help="show the version and the instruction set"
        )

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{with_urls_shown(message)} (see {self.prog} --help)")

    def parse(self, argv: Sequence[str]) -> argparse.Namespace:
        end = argv.index("--") if "--" in argv else len(argv)
        # argparse loses "--" when flags and inputs are mixed. No real argument has a NUL in it.
        words = [*argv[:end], *(f"\0{word}" for word in argv[end + 1 :])]
        for at, (word, following) in enumerate(zip(words, [*words[1:], ""], strict=False)):
            # Or argparse would take an input that follows such a flag for its value.
            is_value = re.fullmatch(r"\d[\d,;: -]*", following) and not os.path.exists(following)
            if word in self._alone and not is_value:
                words[at] = f"{word}="
        args, unknown = self.parse_known_intermixed_args(words)
        if unknown:
            flag = unknown[0].removeprefix("\0")
            self.error(
                "unrecognized argument "
                f"{with_urls_shown(flag)[:80]}{self._hint(flag.partition('=')[0])}"
            )
        return argparse.Namespace(**{name: _unmarked(value) for name, value in vars(args).items()})

    def _hint(self, flag: str) -> str:
        flags, name = self._option_string_actions, flag.lstrip("-").replace("-", "_")
        ours = f"--{RENAMED.get(name, name)}".replace("_", "-")
        if name == "alpha" and "--lr" in flags:
            return "; leave it out, or give --optimizer sgd with --lr"
        return f"; did you mean {ours!r}?" if ours in flags else suggestion(flag, flags)

    def add_transport(self) -> None:
        help = "smart_open's transport_params for URLs, as a JSON object"
        self.add_argument("--transport-params", type=_transport_params, metavar="JSON", help=help)

    def add_decoding(self) -> None:
        """For a command that reads other people's vectors or ratings."""
        self.add_argument("--encoding", help="of files without a byte order mark (default: UTF-8)")
        help = "repair replaces bytes that do not fit the encoding"
        self.add_argument("--errors", choices=("strict", "repair"), default="strict", help=help)

    def add_reading(self) -> None:
        """For a command that reads text, and has no settings."""
        add = self.add_argument
        add(
            "--threads",
            type=int,
            metavar="N",
            help="by default, the CPUs that this process may use",
        )
        add("--work-dir", help="folder for the token cache, 4 bytes a word")
        add("--quiet", action="store_true", help="show only warnings and errors")
        self.add_options("reading", CorpusOptions)
        self.add_transport()

    def add_options(self, title: str, options: type[Record]) -> None:
        group = self.add_argument_group(title)
        for field in declared(options):
            metavar = {int: "N", float: "X"}.get(field.metadata["parse"], field.name.upper())
            how: dict[str, Any] = {"type": field.metadata["parse"], "metavar": metavar}
            if field.metadata["parse"] is bool:
                how = {"action": argparse.BooleanOptionalAction}
            default = "" if field.default in (None, ()) else f" (default: {field.default})"
            flag = "--" + field.name.replace("_", "-")
            if field.name.endswith(("_field", "_words", "_list")):
                how["action"] = Once
            if field.metadata["alone"]:
                self._alone.add(flag)
                how = {"type": _or_true(field.metadata["parse"]), "metavar": "[MIN,MAX]"}
            group.add_argument(flag, help=field.metadata["help"] + default, **how)
            if field.metadata["alone"]:
                off: dict[str, Any] = {
                    "dest": field.name,
                    "const": False,
                    "help": argparse.SUPPRESS,
                }
                group.add_argument(f"--no-{flag[2:]}", action="store_const", **off)


def add_formats(parser: argparse._ActionsContainer) -> None:
    add = parser.add_mutually_exclusive_group().add_argument
    add("--binary", action="store_const", const=True, help="the default for names with .bin")
    add("--text", action="store_const", const=False, dest="binary", help="the default otherwise")


def warn_of_misleading_name(flag: str, name: str | None) -> None:
    if suffix(name or "") in (".lbl", ".npy", ".npz", ".model", ".kv", ".pkl"):
        warnings.warn(
            f"{flag} writes word2vec's format, whatever the name; lbl-train's --save-model writes "
            "a whole model, which numpy.load reads too",
            RuntimeWarning,
            stacklevel=1,
        )


def output_name(name: str) -> str:
    return "standard output" if name == "-" else shown(name)


def check_files(
    args: argparse.Namespace, outputs: dict[str, str | None], sources: Sequence[Any] = ()
) -> None:
    """No output of a command may be any of its inputs. Only a model that is continued may give
    way to its successor, which holds all that it did."""
    if any(name is not None for name in outputs.values()):
        inputs = [*sources, *(getattr(args, "validation", None) or ())]
        inputs += files_among(*(getattr(args, name, None) for name in _INPUTS))
        inputs_and_model = [*inputs, *files_among(getattr(args, "continue_from", None))]
        check_outputs(outputs | {"--save-model": None}, inputs_and_model, _MODELS)
        check_outputs(outputs, inputs, _MODELS)


def given(args: argparse.Namespace, options: type[Record]) -> dict[str, Any]:
    values = {field.name: getattr(args, field.name) for field in declared(options)}
    return {name: value for name, value in values.items() if value is not None}


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(record.getMessage())


@contextmanager
def telling(quiet: bool) -> Iterator[None]:
    """Show what the library logs."""
    logger, handler = logging.getLogger("lbl"), _Messages()
    with ExitStack() as stack:
        if not quiet:
            stack.callback(logger.setLevel, logger.level)
            stack.callback(logger.removeHandler, handler)
            logger.setLevel(logging.INFO)
            logger.addHandler(handler)
        yield


class Terminated(BaseException):
    pass


def _terminate(*_: object) -> None:
    raise Terminated


class Echo(Exception):
    """Ends a command as its cause would, but in silence, since another process tells of that."""


def _ending(error: BaseException | None) -> tuple[int, str | None]:
    """The exit status, and the last words unless this is a fault of the program."""
    if isinstance(error, KeyboardInterrupt):
        return 128 + signal.SIGINT, "interrupted"
    if isinstance(error, Terminated):
        return 128 + signal.SIGTERM, "terminated"
    if isinstance(error, LBLError | MemoryError | BrokenPipeError):
        notes = "".join(f" ({note})" for note in getattr(error, "__notes__", ()))
        return 2 if isinstance(error, UsageError) else 1, f"error: {described(error)}{notes}"
    return 1, None


def run(name: str, command: Callable[[Sequence[str]], None], argv: Sequence[str] | None) -> int:
    """Returns the exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal may lack the words' letters
        sys.stdout.reconfigure(errors="backslashreplace")
    previous = signal.signal(signal.SIGTERM, _terminate)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", InputWarning)
            warnings.showwarning = lambda message, *_, **__: tell(f"{name}: warning: {message}")
            command(sys.argv[1:] if argv is None else argv)
        return 0
    except Echo as echo:
        return _ending(echo.__cause__)[0]
    except BaseException as error:
        status, last_words = _ending(error)
        if last_words is None:
            raise
        tell(f"{name}: {last_words}")
        return status
    finally:
        signal.signal(signal.SIGTERM, previous)
        _abandon_dead_streams()


def _abandon_dead_streams() -> None:
    """Or Python, flushing them on its way out, would complain and change the exit status."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
