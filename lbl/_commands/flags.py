"""The commands' parser, which makes its flags from the library's declared options."""

from __future__ import annotations

import argparse
import dataclasses
import functools
import json
import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NoReturn

from lbl._base.errors import UsageError, suggestion
from lbl._base.options import Record, declared
from lbl._engine.plan import instruction_set
from lbl._engine.settings import RENAMED
from lbl._io.locations import with_urls_shown
from lbl._text.options import CorpusOptions
from lbl._version import VERSION

Keywords = dict[str, Any]  # for a function that checks their values
INPUT_HELP = "a file, folder, glob, URL or prepared corpus; - is stdin"

# argparse loses "--" when flags and inputs are mixed. So each word after "--" gets a mark that
# keeps it from looking like a flag. No real argument has a NUL in it.
_NO_FLAG = "\0"
_NUMBERS = re.compile(r"\d[\d,;: -]*")
_LONGEST_SHOWN = 80  # characters of an unknown argument


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> NoReturn:
        print(f"lbl {VERSION} (SIMD: {instruction_set()})")
        parser.exit()


class Once(argparse.Action):
    """Refuses a second value for a flag that people repeat in the hope of naming several things."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: object,
        option_string: str | None = None,
    ) -> None:
        if getattr(namespace, self.dest, None) not in (None, values):
            parser.error(f"{option_string} is given twice, and takes only one value")
        setattr(namespace, self.dest, values)


def _true_if_empty(parse: Callable[[str], object]) -> Callable[[str], object]:
    @functools.wraps(parse)  # argparse's messages have the function's name
    def parse_or_true(text: str) -> object:
        return parse(text) if text else True

    return parse_or_true


def _marked(argv: Sequence[str]) -> list[str]:
    """Returns the words without "--", and with a mark on each that followed it."""
    if "--" not in argv:
        return list(argv)
    end = argv.index("--")
    return [*argv[:end], *(_NO_FLAG + word for word in argv[end + 1 :])]


def _unmarked(value: object) -> object:
    if isinstance(value, list):
        return list(map(_unmarked, value))
    if isinstance(value, str):
        return value.removeprefix(_NO_FLAG)
    return value


def _transport_params(text: str) -> dict[str, object]:
    with suppress(ValueError):
        if isinstance(params := json.loads(text), dict):
            return params
    raise argparse.ArgumentTypeError("expected a JSON object")  # the text may hold secrets


class Parser(argparse.ArgumentParser):
    """An `ArgumentParser` that has --version, raises `UsageError`, and suggests the right flag."""

    def __init__(
        self, prog: str, *, description: str, usage: str | None = None, epilog: str | None = None
    ) -> None:
        super().__init__(
            prog, usage=usage, description=description, epilog=epilog, allow_abbrev=False
        )
        self._flags_with_optional_numbers: set[str] = set()
        self.add_argument(
            "--version", action=_Version, nargs=0, help="show the version and the instruction set"
        )

    def error(self, message: str) -> NoReturn:
        """Raises a `UsageError` that points to --help."""
        raise UsageError(f"{with_urls_shown(message)} (see {self.prog} --help)")

    def parse(self, argv: Sequence[str]) -> argparse.Namespace:
        """Returns the values of flags and inputs, which may come in any order."""
        words = _marked(argv)
        self._close_lone_flags(words)
        args, unknown = self.parse_known_intermixed_args(words)
        if unknown:
            word = unknown[0].removeprefix(_NO_FLAG)
            hint = self._hint(word.partition("=")[0])
            self.error(f"unrecognized argument {with_urls_shown(word)[:_LONGEST_SHOWN]}{hint}")
        return argparse.Namespace(**{name: _unmarked(value) for name, value in vars(args).items()})

    def _close_lone_flags(self, words: list[str]) -> None:
        """Gives an empty value to a flag such as --subwords, unless numbers follow it. Otherwise
        argparse would take an input that follows the flag for its value."""
        for at, word in enumerate(words):
            if word not in self._flags_with_optional_numbers:
                continue
            following = words[at + 1] if at + 1 < len(words) else ""
            if not _NUMBERS.fullmatch(following) or os.path.exists(following):
                words[at] = f"{word}="

    def _hint(self, unknown_flag: str) -> str:
        flags = self._option_string_actions
        name = unknown_flag.lstrip("-").replace("-", "_")
        if name == "alpha" and "--lr" in flags:
            return "; leave it out, or give --optimizer sgd with --lr"
        ours = f"--{RENAMED.get(name, name)}".replace("_", "-")
        if ours in flags:
            return f"; did you mean {ours!r}?"
        return suggestion(unknown_flag, flags)

    def add_transport(self) -> None:
        """Adds the flag that says how URLs are opened."""
        self.add_argument(
            "--transport-params",
            type=_transport_params,
            metavar="JSON",
            help="smart_open's transport_params for URLs, as a JSON object",
        )

    def add_decoding(self) -> None:
        """Adds the flags of a command that reads other people's vectors or ratings."""
        self.add_argument("--encoding", help="of files without a byte order mark (default: UTF-8)")
        self.add_argument(
            "--errors",
            choices=("strict", "repair"),
            default="strict",
            help="repair replaces bytes that do not fit the encoding",
        )

    def add_reading(self) -> None:
        """Adds the flags of a command that reads text, and has no settings for training."""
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
        """Adds a flag for each option that the class declares. --help lists them under `title`."""
        group = self.add_argument_group(title)
        for field in declared(options):
            self._add_option(group, field)

    def _add_option(self, group: argparse._ArgumentGroup, field: dataclasses.Field[object]) -> None:
        name = field.name.replace("_", "-")
        flag = f"--{name}"
        parse = field.metadata["parse"]
        help = field.metadata["help"]
        if field.default not in (None, ()):
            help += f" (default: {field.default})"

        if field.metadata["alone"]:
            self._flags_with_optional_numbers.add(flag)
            group.add_argument(flag, type=_true_if_empty(parse), metavar="[MIN,MAX]", help=help)
            group.add_argument(
                f"--no-{name}",
                action="store_const",
                const=False,
                dest=field.name,
                help=argparse.SUPPRESS,
            )
        elif parse is bool:
            group.add_argument(flag, action=argparse.BooleanOptionalAction, help=help)
        else:
            metavar = {int: "N", float: "X"}.get(parse, field.name.upper())
            # People repeat such a flag to add to it, and argparse would keep only the last.
            invites_repeats = field.name.endswith(("_field", "_words", "_list"))
            action: type[Once] | str = Once if invites_repeats else "store"
            group.add_argument(flag, action=action, type=parse, metavar=metavar, help=help)


def add_formats(parser: argparse._ActionsContainer) -> None:
    """Adds --binary and --text, which set `binary` to True or False."""
    add = parser.add_mutually_exclusive_group().add_argument
    add("--binary", action="store_const", const=True, help="the default for names with .bin")
    add("--text", action="store_const", const=False, dest="binary", help="the default otherwise")


def given(args: argparse.Namespace, options: type[Record]) -> Keywords:
    """Returns the values of those of a class's declared options that the command line sets."""
    values = {field.name: getattr(args, field.name) for field in declared(options)}
    return {name: value for name, value in values.items() if value is not None}
