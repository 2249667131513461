"""The header and the arrays in a model's archive. docs/model-file.md has those that users read.

The header also has `has_rarity_axis`, which says that rare words are raised along the axis, as in
version 3, and `id_roots`, the digests of the folders that files' ids leave out. Besides the options
for tokens, its `rules` has `found_phrases` (a list of pairs for each pass), `dotted_i`,
`distinct_spaces`, and for a function `tokenizer_fingerprint`. A key that an earlier version lacks
has the value under which that version trained. The other arrays are:

context_steps, target_steps, documents_steps, bias_steps: AdaGrad's sum for each row. Under SGD, the
    first two hold each word's share of the rate.
refined_axis: the direction for frequency, or zeros.
topic_rows, topic_from_vectors, topic_whitening: what `embed` adds up, for the frequent words; what
    makes any other word's row from its unit vector; and what multiplies a document's sum.

A checkpoint has a second row for a document id that has come again, and may have:

rare_tokens, rare_counts: the tokens that are not words, each ended by a line feed; their counts.
frozen: a flag for each word of each matrix.
anchor_rows, anchor_pulls, anchor_words, anchor_positions: where a continued run's old words began.
inherited_shares, inherited_rows, inherited_axis: what that run keeps of their refining.

A checkpoint's header also has `run`, which `_fit/run_info.py` describes.
"""

from __future__ import annotations

import dataclasses
import itertools
import json
import zipfile
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from lbl._base.arrays import Array, Flags, Floats
from lbl._base.options import integer, string, switch
from lbl._corpus.documents import Batch, DocumentIds
from lbl._corpus.vocabulary import Vocabulary
from lbl._engine._kernels import BIAS_SUM, OFFSET, VECTOR_SUM
from lbl._engine.epochs import Report
from lbl._engine.parameters import Parameters, log_noise
from lbl._engine.recipes import checked_recipe
from lbl._engine.settings import TunedSettings, check_settings
from lbl._engine.window import Window
from lbl._io.container import read_array
from lbl._io.protected import MODEL_HEADER
from lbl._serving.topics import MOST_WORDS, Topics
from lbl._subwords.fit import Fitted
from lbl._subwords.subwords import Subwords
from lbl._text.options import stored_rules
from lbl._tokens.counts import TokenCounts
from lbl._trained.anchor import Anchor
from lbl._trained.corpus_summary import CorpusSummary, Tally
from lbl._trained.refined import EarlierRefining, Refined
from lbl._trained.snapshot import Inheritance, Snapshot
from lbl._trained.soundness import UnsoundError
from lbl._trained.trained_model import TrainedModel
from lbl._version import VERSION

FORMAT_VERSION = 4
Header = dict[str, Any]  # JSON, of which each value is checked where it is used


def _parameter_views(settings: TunedSettings, parameters: Parameters) -> dict[str, Floats]:
    """Returns the parameters under their names in the file, without the kernels' padding."""
    matrices = {kind: parameters.matrix_of(kind) for kind in settings.architecture.vector_kinds}
    if settings.architecture.has_documents:
        matrices["documents"] = parameters.documents
    views = {} if settings.architecture.tied else {"bias_steps": parameters.target[:, BIAS_SUM]}
    for name, matrix in matrices.items():
        views[name] = matrix[:, : settings.dim]
        views[f"{name}_steps"] = matrix[:, VECTOR_SUM]
    return views


# Writing.


def _header(snapshot: Snapshot, run: Mapping[str, object] | None) -> Header:
    model = snapshot.draft
    refining = model.refined or snapshot.inheritance.pending_refining
    header = {
        "format_version": FORMAT_VERSION,
        "written_by": VERSION,
        "settings": {**model.settings, "work_dir": None},
        "recipe": dataclasses.asdict(model.recipe),
        "rules": model.corpus.rules.stored(),
        "tally": dict(model.corpus.tally),
        "history": [dict(report) for report in model.history],
        "documents": len(model.corpus.document_ids),
        "id_roots": model.corpus.id_roots,
        "has_rarity_axis": bool(refining and refining.raises_rare_words),
    }
    return header if run is None else header | {"run": run}


def _corpus_arrays(corpus: CorpusSummary, rare: TokenCounts) -> dict[str, Array]:
    words = corpus.vocabulary.tokens
    ids = [] if corpus.document_ids.are_numbers else list(corpus.document_ids)
    id_offsets = itertools.accumulate((len(id.encode()) for id in ids), initial=0)
    return {
        "words": words.lines[words.lines != ord("\n")],
        "words_offsets": words.starts - np.arange(len(words) + 1),
        "counts": words.counts,
        "rare_tokens": rare.lines,
        "rare_counts": rare.counts,
        "document_ids": np.frombuffer("".join(ids).encode(), np.uint8),
        "document_ids_offsets": np.fromiter(id_offsets, np.int64),
    }


def _prefixed(prefix: str, part: Topics | Refined | EarlierRefining | Anchor) -> dict[str, Array]:
    fields = part._asdict().items()
    return {f"{prefix}_{name}": value for name, value in fields if isinstance(value, np.ndarray)}


def _optional_arrays(snapshot: Snapshot) -> dict[str, Array]:
    model = snapshot.draft
    inheritance = snapshot.inheritance
    arrays: dict[str, Array] = {}
    for kind, fitted in model.subwords.fitted.items() if model.subwords else ():
        arrays[f"{kind}_improved"] = fitted.words
        arrays[f"{kind}_ngrams"] = fitted.buckets
    if model.topics:
        arrays |= _prefixed("topic", model.topics)
    if model.refined:
        arrays |= _prefixed("refined", model.refined)
    if inheritance.pending_refining:
        arrays |= _prefixed("inherited", inheritance.pending_refining)
    if inheritance.frozen is not None:
        arrays["frozen"] = inheritance.frozen.view(np.uint8)
    if anchor := inheritance.anchor:
        flat = anchor.words.reshape(-1, anchor.words.shape[2])
        arrays |= _prefixed("anchor", anchor._replace(words=flat))
    return arrays


def members_of(snapshot: Snapshot, run: Mapping[str, object] | None) -> dict[str, Array]:
    """Returns the archive's members by name. `run` makes it a checkpoint."""
    model = snapshot.draft
    # Rare tokens may be private, and a model is made to be handed on.
    rare = TokenCounts.empty() if run is None else model.corpus.rare_tokens
    return {
        MODEL_HEADER: np.frombuffer(json.dumps(_header(snapshot, run)).encode(), np.uint8),
        **_corpus_arrays(model.corpus, rare),
        "bias": model.parameters.biases(model.settings, model.corpus.vocabulary.counts),
        "position_weights": model.parameters.position_weights(model.settings),
        **_parameter_views(model.settings, model.parameters),
        **_optional_arrays(snapshot),
    }


# Reading.


def upgraded(header: Header, members: Sequence[str]) -> Header:
    """Changes an earlier version's header into the present one's, and returns it."""
    if header["format_version"] < 3:
        header["settings"] |= {"share_positions": False, "refine": False}
        header["recipe"]["lanes"] = header["recipe"].pop("strips")
        if "run" in header and header["run"]["asked"].get("window") == [5, 5]:
            header["run"]["asked"]["window"] = None  # that was the default
    if header["format_version"] < 4:
        # A first run that has not finished has no axis yet, and will get today's.
        has_axis = {"refined_axis.npy", "inherited_axis.npy"}.intersection(members)
        header["has_rarity_axis"] = bool(has_axis)
        header["id_roots"] = []
    return header


class MemberReader:
    """Reads one archive, whose header is of the present version."""

    def __init__(self, archive: zipfile.ZipFile, header: Header) -> None:
        self._archive = archive
        self._header = header
        self._settings = TunedSettings(**check_settings(header["settings"]))
        self._corpus = self._read_corpus()
        self._n_words = len(self._corpus.vocabulary)
        self._dim = self._settings.dim
        self._raises_rare_words = switch("has_rarity_axis", header["has_rarity_axis"])

    def snapshot(self) -> Snapshot:
        """Returns all that the archive holds."""
        parameters = self._parameters()
        model = TrainedModel(
            settings=self._settings,
            recipe=checked_recipe(self._header["recipe"]),
            corpus=self._corpus,
            parameters=parameters,
            history=tuple(Report(**report) for report in self._header["history"]),
            refined=self._refined(),
            subwords=self._subwords(),
            topics=self._topics(),
        )
        inheritance = Inheritance(
            frozen=self._frozen(),
            anchor=self._anchor(parameters),
            pending_refining=self._earlier_refining(),
        )
        return Snapshot(model, inheritance)

    def _has(self, name: str) -> bool:
        return f"{name}.npy" in self._archive.namelist()

    def _floats(self, name: str, *shape: int) -> Floats:
        return read_array(self._archive, name, np.empty(shape, np.float32))

    def _strings(self, name: str) -> list[str]:
        data = read_array(self._archive, name).tobytes()
        offsets = read_array(self._archive, f"{name}_offsets").tolist()
        return [data[start:stop].decode() for start, stop in itertools.pairwise(offsets)]

    def _vocabulary(self) -> Vocabulary:
        words = self._strings("words")
        counts = read_array(self._archive, "counts")
        if not words or counts.shape != (len(words),) or counts.min() < 1:
            raise UnsoundError("each word needs a count above 0")
        tokens = TokenCounts.of(words, counts.astype(np.int64))
        if len(tokens.starts) != len(words) + 1:
            raise UnsoundError("a word holds a line break")
        return Vocabulary(tokens)

    def _read_corpus(self) -> CorpusSummary:
        header = self._header
        n_documents = integer(0)("documents", header["documents"])
        rare_lines = read_array(self._archive, "rare_tokens")
        return CorpusSummary(
            rules=stored_rules(header["rules"]),
            vocabulary=self._vocabulary(),
            rare_tokens=TokenCounts(rare_lines, read_array(self._archive, "rare_counts")),
            document_ids=DocumentIds(
                [Batch("the model", n_documents, self._strings("document_ids"))]
            ),
            id_roots=tuple(string("each of id_roots", digest) for digest in header["id_roots"]),
            tally=Tally(**header["tally"]),
        )

    def _parameters(self) -> Parameters:
        settings = self._settings
        parameters = Parameters.zeros(settings, self._n_words, len(self._corpus.document_ids))
        for matrix in (*parameters.word_matrices(), parameters.documents):
            matrix[:, BIAS_SUM] = 1  # as it starts; only rows with a learned bias store theirs
        for name, view in _parameter_views(settings, parameters).items():
            read_array(self._archive, name, view)
        weights = self._floats("position_weights", *parameters.position_weights(settings).shape)
        parameters.positions[Window(settings).rows, : self._dim] = weights
        if not np.array_equal(weights, parameters.position_weights(settings), equal_nan=True):
            raise UnsoundError("its far places do not share their position weights")
        biases = read_array(self._archive, "bias")
        parameters.target[:, OFFSET] = biases - log_noise(settings, self._corpus.vocabulary.counts)
        return parameters

    def _subwords(self) -> Subwords | None:
        if not (self._settings.subwords and self._has("context_ngrams")):
            return None
        fitted = {}
        for kind in self._settings.architecture.vector_kinds:
            buckets = read_array(self._archive, f"{kind}_ngrams")
            if buckets.dtype != np.float32 or buckets.shape[1:] != (self._dim,) or not len(buckets):
                raise ValueError(f"{kind}_ngrams has the wrong type or shape")
            words = self._floats(f"{kind}_improved", self._n_words, self._dim)
            fitted[kind] = Fitted(words, buckets)
        return Subwords(self._corpus.vocabulary.words, self._settings.subwords, fitted)

    def _topics(self) -> Topics | None:
        if not self._has("topic_rows"):
            return None
        return Topics(
            rows=self._floats("topic_rows", min(self._n_words, MOST_WORDS), self._dim),
            from_vectors=self._floats("topic_from_vectors", self._dim, self._dim),
            whitening=self._floats("topic_whitening", self._dim, self._dim),
        )

    def _refined(self) -> Refined | None:
        if not self._has("refined_vectors"):
            return None
        return Refined(
            vectors=self._floats("refined_vectors", self._n_words, self._dim),
            axis=self._floats("refined_axis", self._dim),
            raises_rare_words=self._raises_rare_words,
        )

    def _earlier_refining(self) -> EarlierRefining | None:
        if not self._has("inherited_shares"):
            return None
        return EarlierRefining(
            shares=self._floats("inherited_shares", self._n_words),
            rows=self._floats("inherited_rows", self._n_words, self._dim),
            axis=self._floats("inherited_axis", self._dim),
            raises_rare_words=self._raises_rare_words,
        )

    def _frozen(self) -> Flags | None:
        return read_array(self._archive, "frozen").astype(bool) if self._has("frozen") else None

    def _anchor(self, parameters: Parameters) -> Anchor | None:
        if not self._has("anchor_rows"):
            return None
        rows = read_array(self._archive, "anchor_rows")
        if rows.dtype != np.int64 or not 0 <= rows.min() <= rows.max() < self._n_words:
            raise UnsoundError("its earlier words do not match its vocabulary")
        words = read_array(self._archive, "anchor_words")
        return Anchor(
            rows=rows,
            pulls=self._floats("anchor_pulls", len(rows)),
            words=words.reshape(len(parameters.word_matrices()), len(rows), self._dim + 1),
            positions=self._floats("anchor_positions", *parameters.positions.shape),
        )
