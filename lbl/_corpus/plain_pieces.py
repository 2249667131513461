"""Cuts plain text into pieces, of which most can go to any thread's scanner."""

from __future__ import annotations

from collections.abc import Iterator

from lbl._corpus.documents import Batch
from lbl._corpus.pieces import DOCUMENT_END, Piece
from lbl._io.blocks import Blocks, Damaged
from lbl._text.labels import normal_labels
from lbl._text.options import CorpusOptions
from lbl._text.parts import ITEM_END, TOKEN_END
from lbl._tokens._scanner import Lines

_LINES = {"line": Lines.EACH, "paragraph": Lines.BLANK, "file": Lines.NEVER}
_CUT_WITHIN = 1 << 12  # bytes at the start of a block, in which the end of a token is looked for


def _file_as_document(name: str, root: str) -> Batch:
    """Returns the batch of one document whose id is the file's path, less the `root` above it."""
    if not name.startswith(root):
        root = ""
    ids = list(normal_labels([name.removeprefix(root)], "a path"))
    if root:
        (root,) = normal_labels([root], "a path")
    return Batch(name, 1, ids, root=root)


def plain_pieces(
    name: str, blocks: Blocks, options: CorpusOptions, is_first: bool = True, is_last: bool = True
) -> Iterator[Piece]:
    """Yields about one piece for each block of UTF-8.

    The blocks are a whole file, or a part that is cut straight after a token. `is_first` and
    `is_last` say whether they begin and end the text. If the file is damaged, all the text before
    the damage is yielded, and then the error is raised.
    """
    token_end = ITEM_END if options.rules.keeps_spaces else TOKEN_END
    is_whole = is_first and is_last  # a mere part has a thread to itself already
    damage = None
    # A piece is held back until the next block shows where it can end.
    piece = Piece(name, [], options.tokenizer, _LINES[options.documents], after_token=not is_first)
    try:
        for block in blocks:
            if not piece.parts:
                piece = piece._replace(parts=[block])
            elif is_whole and (cut := token_end.search(block, 0, _CUT_WITHIN)):
                yield piece._replace(parts=[*piece.parts, block[: cut.end()]])
                rest = memoryview(block)[cut.end() :]
                piece = piece._replace(parts=[rest], begins=True, after_token=True)
            else:
                yield piece._replace(flushes=False)
                piece = piece._replace(parts=[block], begins=False)
    except Damaged as error:
        damage = error
    is_unreadable = damage is not None and not piece.parts
    if is_last and options.documents == "file" and not is_unreadable:
        document = _file_as_document(name, options._id_root)
        piece = piece._replace(parts=[*piece.parts, DOCUMENT_END], named=document)
    yield piece._replace(ends=is_last)
    if damage:
        raise damage
