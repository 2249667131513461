"""A whole model in one file. docs/model-file.md describes the format."""

from __future__ import annotations

import dataclasses
import io
import itertools
import json
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from lbl._base.errors import DataError, LBLError, UsageError
from lbl._base.options import integer, string, switch
from lbl._corpus.documents import Batch, DocumentIds
from lbl._corpus.vocabulary import Vocabulary
from lbl._engine._kernels import BIAS_SUM, OFFSET, VECTOR_SUM
from lbl._engine.epochs import Report
from lbl._engine.parameters import Parameters, log_noise
from lbl._engine.recipes import checked_recipe
from lbl._engine.settings import TunedSettings, check_settings
from lbl._engine.window import Window
from lbl._io.container import (
    has_checksum,
    is_cut_in_checksum,
    is_intact,
    read_array,
    write_arrays,
)
from lbl._io.locations import shown
from lbl._io.output import write
from lbl._io.precious import MODEL_HEADER, ZIP_MAGIC, begins_a_model, holds_a_model
from lbl._io.reading import open_seekable
from lbl._model.anchor import Anchor
from lbl._model.refined import Inherited, Refined
from lbl._model.soundness import UnsoundError, checked_state
from lbl._model.state import State, Tally
from lbl._subwords.fit import Fitted
from lbl._subwords.subwords import Subwords
from lbl._text.options import stored_rules
from lbl._tokens.counts import TokenCounts
from lbl._vectors import contents
from lbl._vectors.topics import MOST_WORDS, Topics
from lbl._version import VERSION

FORMAT_VERSION = 4


def _packed(key: str, strings: Sequence[str]) -> dict[str, NDArray[Any]]:
    sizes = itertools.accumulate(map(len, map(str.encode, strings)), initial=0)
    return {
        key: np.frombuffer("".join(strings).encode(), np.uint8),
        f"{key}_offsets": np.fromiter(sizes, np.int64),
    }


def _unpacked(archive: zipfile.ZipFile, key: str) -> list[str]:
    data, offsets = read_array(archive, key).tobytes(), read_array(archive, f"{key}_offsets")
    return [data[start:stop].decode() for start, stop in itertools.pairwise(offsets.tolist())]


def _views(settings: TunedSettings, parameters: Parameters) -> dict[str, NDArray[np.float32]]:
    """The parameters under their names in the file, without the padding that kernels need."""
    matrices = {"context": parameters.context}
    views = {}
    if not settings.kind.tied:
        matrices["target"] = parameters.target
        views["bias_steps"] = parameters.target[:, BIAS_SUM]
    if settings.kind.has_documents:
        matrices["documents"] = parameters.documents
    for key, matrix in matrices.items():
        views |= {key: matrix[:, : settings.dim], f"{key}_steps": matrix[:, VECTOR_SUM]}
    return views


def save(name: str, state: State, run: dict[str, Any] | None = None) -> None:
    """`run` makes the file a checkpoint."""
    with write(name) as file:
        write_arrays(file, _arrays(state, run), state.settings.threads)


def to_bytes(state: State) -> bytes:
    write_arrays(file := io.BytesIO(), _arrays(state, None))
    return file.getvalue()


def _arrays(state: State, run: dict[str, Any] | None) -> dict[str, NDArray[Any]]:
    state = state.without_run() if run is None else state
    frozen, anchor = state.frozen, state.anchor
    rare = TokenCounts.empty() if run is None else state.rare_tokens  # which may be private
    header = {
        "format_version": FORMAT_VERSION,
        "written_by": VERSION,
        "settings": {**state.settings, "work_dir": None},
        "recipe": dataclasses.asdict(state.recipe),
        "rules": state.rules.stored(),
        "tally": dict(state.tally),
        "history": [dict(report) for report in state.history],
        "documents": len(state.document_ids),
        "id_roots": state.id_roots,
        "has_rarity_axis": state.has_rarity_axis,
        **({} if run is None else {"run": run}),
    }
    ids, counts = state.document_ids, state.vocabulary.counts
    words = state.vocabulary.tokens
    arrays = {
        MODEL_HEADER: np.frombuffer(json.dumps(header).encode(), np.uint8),
        "words": words.lines[words.lines != ord("\n")],
        "words_offsets": words.starts - np.arange(len(words) + 1),
        "counts": counts,
        "rare_tokens": rare.lines,
        "rare_counts": rare.counts,
        **_packed("document_ids", [] if ids.are_numbers else list(ids)),
        "bias": state.parameters.biases(state.settings, counts),
        "position_weights": state.parameters.position_weights(state.settings),
        **_views(state.settings, state.parameters),
    }
    for kind, fitted in state.subwords.fitted.items() if state.subwords else ():
        arrays |= {f"{kind}_improved": fitted.words, f"{kind}_ngrams": fitted.buckets}
    for name, part in {
        "topic": state.topics,
        "refined": state.refined,
        "inherited": state.inherited,
    }.items():
        arrays |= {f"{name}_{key}": array for key, array in part._asdict().items()} if part else {}
    if frozen is not None:
        arrays["frozen"] = frozen.view(np.uint8)
    if anchor:
        flat = anchor._replace(words=anchor.words.reshape(-1, anchor.words.shape[2]))
        arrays |= {f"anchor_{key}": array for key, array in flat._asdict().items()}
    return arrays


def load(name: str, work_dir: str | None = None) -> State:
    return load_with_run(name, work_dir)[0].without_run()


def load_with_run(name: str, work_dir: str | None) -> tuple[State, dict[str, Any] | None]:
    with open_seekable(name, begins_a_model, work_dir) as file:
        return read(file, shown(name))


def header_of(name: str) -> dict[str, Any]:
    """A quick look that checks nothing. It is empty for a file that is no whole model."""
    with (
        open_seekable(name, begins_a_model) as file,
        suppress(zipfile.BadZipFile, KeyError, ValueError),
    ):
        return dict(json.loads(read_array(zipfile.ZipFile(file), MODEL_HEADER).tobytes()))
    return {}


def refuse_unfinished_run(name: str) -> None:
    """Call this before a model is written there."""
    run = header_of(name).get("run") if holds_a_model(name) else None
    if isinstance(run, dict) and not run.get("finished"):
        raise UsageError(
            f"{name} holds a run that has not finished, which a model would replace; write "
            "another file, or delete that one first"
        )


def read(file: IO[bytes], name: str) -> tuple[State, dict[str, Any] | None]:
    head = file.read(64)
    ours = begins_a_model(head)
    altered = DataError(f"{name} has been altered or damaged: its checksum does not match")
    try:
        archive = zipfile.ZipFile(file)
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError):
        if not ours:
            is_stub = len(head) < 64 and ZIP_MAGIC.startswith(head[:4])
            raise (_cut_off(name) if is_stub else _foreign(name, head)) from None
        raise (altered if has_checksum(file) else _cut_off(name)) from None
    if not ours and f"{MODEL_HEADER}.npy" not in archive.namelist():
        raise DataError(f"{name} is not an lbl model, but some other zip archive")
    try:
        header = json.loads(read_array(archive, MODEL_HEADER).tobytes())
        if (version := header["format_version"]) > FORMAT_VERSION:
            raise DataError(
                f"{name} is in format version {version}, which is newer than the {FORMAT_VERSION} "
                f"that lbl {VERSION} reads; upgrade lbl"
            )
        if not is_intact(file):
            raise _cut_off(name) if is_cut_in_checksum(file) else altered
        try:
            header = _upgraded(header, archive.namelist())
            return checked_state(_state(archive, header)), header.get("run")
        except (UsageError, UnsoundError) as error:
            raise DataError(f"{name} is not a sound model: {error}") from None
    except (LBLError, MemoryError):
        raise
    except Exception as error:  # damage can surface anywhere in zipfile, numpy or json
        raise altered from error


def _upgraded(header: dict[str, Any], members: Sequence[str]) -> dict[str, Any]:
    """Changes an earlier version's header into the present one's."""
    if header["format_version"] < 3:
        header["settings"] |= {"share_positions": False, "refine": False}
        header["recipe"]["lanes"] = header["recipe"].pop("strips")
        if "run" in header and (asked := header["run"]["asked"]).get("window") == [5, 5]:
            asked["window"] = None  # that was the default
    if header["format_version"] < 4:
        # A first run that has not finished has no axis yet, and will get today's.
        has_axis = {"refined_axis.npy", "inherited_axis.npy"}.intersection(members)
        header["has_rarity_axis"] = bool(has_axis)
        header["id_roots"] = []
    return header


def _foreign(name: str, head: bytes) -> DataError:
    if contents.begins_one(head):
        return DataError(f"{name} is not an lbl model; if it holds vectors, Vectors.load opens it")
    if head[:1] == b"\x80" and b"gensim" in head:
        return DataError(
            f"{name} is not an lbl model but gensim's, a pickle, which is never opened; export it "
            "with model.wv.save_word2vec_format(PATH), and give that as init_vectors"
        )
    return DataError(
        f"{name} is not an lbl model; Model.save and --save-model write those, "
        "and a word2vec file can start a run as init_vectors (--init-vectors)"
    )


def _cut_off(name: str) -> DataError:
    return DataError(f"{name} is cut off; copy it again")


def _subwords(
    archive: zipfile.ZipFile, settings: TunedSettings, vocabulary: Vocabulary
) -> Subwords | None:
    if not settings.subwords or "context_ngrams.npy" not in archive.namelist():
        return None
    fitted = {}
    for kind in ("context",) if settings.kind.tied else ("context", "target"):
        words = np.empty((len(vocabulary), settings.dim), np.float32)
        buckets = read_array(archive, f"{kind}_ngrams")
        if buckets.dtype != np.float32 or buckets.shape[1:] != (settings.dim,) or not len(buckets):
            raise ValueError(f"{kind}_ngrams has the wrong type or shape")
        fitted[kind] = Fitted(read_array(archive, f"{kind}_improved", words), buckets)
    return Subwords(vocabulary.words, settings.subwords, fitted)


def _part(archive: zipfile.ZipFile, name: str, kind: Any, *shapes: tuple[int, ...]) -> Any:
    """A named tuple of arrays, or None if the file lacks it."""
    keys = [f"{name}_{field}" for field in kind._fields]
    if f"{keys[0]}.npy" not in archive.namelist():
        return None
    empty = (np.empty(shape, np.float32) for shape in shapes)
    return kind(*(read_array(archive, key, into) for key, into in zip(keys, empty, strict=True)))


def _anchor(archive: zipfile.ZipFile, parameters: Parameters) -> Anchor | None:
    if "anchor_rows.npy" not in archive.namelist():
        return None
    rows, pulls, words, positions = (read_array(archive, f"anchor_{key}") for key in Anchor._fields)
    words = words.reshape(len(parameters.word_matrices()), len(rows), parameters.dim + 1)
    if rows.dtype != np.int64 or not 0 <= rows.min() <= rows.max() < len(parameters.context):
        raise UnsoundError("its earlier words do not match its vocabulary")
    return Anchor(
        rows, pulls.reshape(len(rows)), words, positions.reshape(parameters.positions.shape)
    )


def _vocabulary(archive: zipfile.ZipFile) -> Vocabulary:
    words = _unpacked(archive, "words")
    counts = read_array(archive, "counts")
    if not words or counts.shape != (len(words),) or counts.min() < 1:
        raise UnsoundError("each word needs a count above 0")
    tokens = TokenCounts.of(words, counts.astype(np.int64))
    if len(tokens.starts) != len(words) + 1:
        raise UnsoundError("a word holds a line break")
    return Vocabulary(tokens)


def _state(archive: zipfile.ZipFile, header: dict[str, Any]) -> State:
    settings = TunedSettings(**check_settings(header["settings"]))
    vocabulary = _vocabulary(archive)
    ids = DocumentIds(
        [
            Batch(
                "the model",
                integer(0)("documents", header["documents"]),
                _unpacked(archive, "document_ids"),
            )
        ]
    )
    parameters = Parameters.zeros(settings, len(vocabulary), len(ids))
    for matrix in (*parameters.word_matrices(), parameters.documents):
        matrix[:, BIAS_SUM] = 1  # as it starts; only rows with a learned bias store theirs
    for key, view in _views(settings, parameters).items():
        read_array(archive, key, view)
    weights = read_array(archive, "position_weights", parameters.position_weights(settings))
    parameters.positions[Window(settings).rows, : settings.dim] = weights
    if not np.array_equal(weights, parameters.position_weights(settings), equal_nan=True):
        raise UnsoundError("its far places do not share their position weights")
    offsets = read_array(archive, "bias") - log_noise(settings, vocabulary.counts)
    parameters.target[:, OFFSET] = offsets
    n_words, dim = len(vocabulary), settings.dim
    return State(
        settings,
        checked_recipe(header["recipe"]),
        stored_rules(header["rules"]),
        vocabulary,
        TokenCounts(read_array(archive, "rare_tokens"), read_array(archive, "rare_counts")),
        ids,
        parameters,
        Tally(**header["tally"]),
        [Report(**report) for report in header["history"]],
        _subwords(archive, settings, vocabulary),
        read_array(archive, "frozen") != 0 if "frozen.npy" in archive.namelist() else None,
        _anchor(archive, parameters),
        _part(archive, "topic", Topics, (min(n_words, MOST_WORDS), dim), (dim, dim), (dim, dim)),
        _part(archive, "refined", Refined, (n_words, dim), (dim,)),
        _part(archive, "inherited", Inherited, (n_words,), (n_words, dim), (dim,)),
        switch("has_rarity_axis", header["has_rarity_axis"]),
        tuple(string("each of id_roots", digest) for digest in header["id_roots"]),
    )
