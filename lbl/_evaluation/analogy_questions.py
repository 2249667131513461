"""Reads analogy questions, from lines as in word2vec's questions-words.txt or from a table."""

from __future__ import annotations

import re

from lbl._base.errors import DataError
from lbl._evaluation.lines import Lines, lines_without_comments
from lbl._text.options import CorpusOptions
from lbl._text.small_files import split_rows

Sections = dict[str, list[list[str]]]  # each section's questions, of four words each
NO_SECTION = "(no section)"
_SEPARATORS = ",;\t"
_WORD_COLUMN = re.compile(r"(word|w)[ _]?[1-4a-d]|target|answer|expected|solution")
_LEAST_NAMED_COLUMNS = 3  # of the four, for a first row to be a header


def _section_of(row: list[str], word_columns: list[int]) -> str:
    """Returns the first cell beside the words that is no number."""
    for column, cell in enumerate(row):
        if cell and column not in word_columns and not cell.replace(".", "").isdecimal():
            return cell.lstrip(": ")
    return NO_SECTION


def _from_table(lines: Lines) -> Sections:
    """The words are in the columns that are named so, or else in the last four. Another column
    may name the section."""
    rows = list(split_rows(lines, _SEPARATORS, least_width=4))
    _, first_row = rows[0]
    names = [cell.lower() for cell in first_row]
    named = [column for column, name in enumerate(names) if _WORD_COLUMN.fullmatch(name)]
    word_columns = named if len(named) == 4 else list(range(len(names)))[-4:]
    has_header = len(named) >= _LEAST_NAMED_COLUMNS or names[-4:] == ["a", "b", "c", "d"]
    if has_header:
        del rows[0]

    sections: Sections = {}
    for place, row in rows:
        question = [row[column] for column in word_columns]
        if not any(question):
            continue
        if len(question) != 4 or not all(question) or (len(row) > 4 and not has_header):
            raise DataError(f"{place}: expected four words, or a header such as word1,...,word4")
        sections.setdefault(_section_of(row, word_columns), []).append(question)
    return sections


def _words_of(line: str) -> list[str]:
    """Splits at tabs if there are any, at spaces if that gives four words, or else at commas."""
    if "\t" in line.strip():
        parts = line.split("\t")
    elif len(line.split()) != 4 and re.search("[,;]", line):
        parts = re.split("[,;]", line)
    else:
        return line.split()
    return [part.strip() for part in parts if part.strip()]


def _starts_section(line: str) -> bool:
    return line.lstrip().startswith(":")


def _from_lines(lines: Lines) -> Sections:
    sections: Sections = {}
    section = NO_SECTION
    for place, line in lines:
        if _starts_section(line):
            section = line.strip().removeprefix(":").strip(" \t,;")
        elif words := _words_of(line):
            if len(words) != 4:
                raise DataError(f"{place}: expected four words, not {len(words)}")
            sections.setdefault(section, []).append(words)
    return sections


def _has_four_cells(line: str) -> bool:
    return any(line.count(separator) >= 3 for separator in _SEPARATORS)


def _is_table(lines: Lines) -> bool:
    if not lines:
        return False
    return all(_has_four_cells(line) and not _starts_section(line) for _, line in lines)


def read_questions(name: str, options: CorpusOptions | None = None) -> Sections:
    """Returns a file's questions under the names of their sections. `options` say how the file is
    decoded."""
    lines = lines_without_comments(name, options)
    sections = _from_table(lines) if _is_table(lines) else _from_lines(lines)
    if not sections:
        raise DataError(f"{name} has no questions")
    return sections
