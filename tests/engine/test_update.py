"""The compiled update against the papers' equations, and those against finite differences."""

import dataclasses
import itertools

import numpy as np
import pytest

from lbl._engine import _kernels
from lbl._engine._kernels import BIAS_SUM, OFFSET, PACE, VECTOR_SUM
from lbl._engine._worker import Worker
from lbl._engine.plan import Plan
from tests import reference
from tests.helpers import started_run, trainer

# Few words, so that most blocks have one that is context, target and noise at once. Documents are
# shorter and longer than the window, and than a tile.
DOCUMENTS = [
    np.random.default_rng(n).choice(list("aaabbcdefg"), n).tolist() for n in (14, 1, 2, 0, 23, 5)
]
DOCUMENT_OF = [d for d, words in enumerate(DOCUMENTS) for _ in words]
N = len(DOCUMENT_OF)

TIED = ["cbow-lbl", "skip-lbl", "d-cbow"]
SHAPES = [
    *itertools.product(["vlbl", "ivlbl"], [{}, {"position_weights": True}]),
    *itertools.product(TIED[1:], [{}, {"share_positions": False}]),
]
VARIANTS = [
    *SHAPES,
    *itertools.product(["vlbl", "ivlbl"], [{"position_weights": True, "share_positions": True}]),
    *itertools.product(TIED, [{"prior": "none"}]),
    ("cbow-lbl", {}),
]


class Case:
    def __init__(self, model, **settings):
        state, tokens = started_run(trainer(model, epochs=1, **settings), DOCUMENTS)
        self.settings, self.parameters = state.settings, state.parameters
        self.words = [state.corpus.vocabulary.index[word] for words in DOCUMENTS for word in words]
        noise = state.corpus.vocabulary.counts**self.settings.noise_power
        self.nce = self.settings.noise, np.log(self.settings.noise * noise / noise.sum())

        # One chunk of three strips, whose margins take in the whole corpus.
        shape = {"lanes": 3, "lane_strips": 1, "strip_size": 17, "position_sampling": 2}
        recipe = dataclasses.replace(state.recipe, **shape)
        self.plan = Plan(self.settings, recipe, state.corpus.vocabulary.counts, len(tokens))
        self.plan.margin, self.plan.private_rows = len(tokens), 3
        self.plan.lanes, self.plan.run, self.plan.block = 2, 11, 22
        assert self.plan.n_chunks == 1
        self.totals = np.zeros(4)
        self.worker = Worker(self.plan, self.parameters, tokens, self.totals)

        rng, dim = np.random.default_rng(0), self.settings.dim
        for matrix in self.parameters.matrices()[: None if self.settings.position_weights else -1]:
            matrix[:, :dim] = rng.normal(0, 0.6 / dim**0.25, (len(matrix), dim))
        left, right = self.settings.sides
        self.rows = {offset: offset + left for offset in range(-left, right + 1)}
        if self.settings.share_positions:
            self.rows = {offset: 2 + offset if abs(offset) < 2 else 0 for offset in self.rows}
        self.parameters.positions[self.rows[0]] = 0
        if self.settings.optimizer == "sgd":
            paces = rng.uniform(0.1, 0.4, len(noise))
            self.parameters.context[:, PACE] = self.parameters.target[:, PACE] = paces

    def snapshot(self):
        matrices, dim, tied = self.parameters, self.settings.dim, self.settings.architecture.tied
        named = {"r": matrices.context, "q": matrices.target, "D": matrices.documents}
        p = {name: matrix[:, :dim].astype(float) for name, matrix in named.items()}
        p["q"] = p["r"] if tied else p["q"]
        p["c"] = matrices.positions[:, :dim].astype(float)
        p["b"] = matrices.target[:, OFFSET] + self.nce[1]
        sums = {name: matrix[:, VECTOR_SUM].astype(float) for name, matrix in named.items()}
        sums["q"] = sums["r"] if tied else sums["q"]
        sums["b"] = matrices.target[:, BIAS_SUM].astype(float)
        return p, sums if self.settings.optimizer == "adagrad" else {"D": sums["D"]}

    def window(self, place):
        """{place: weight} of the words around one, worked out from the corpus itself."""
        left, right = self.settings.sides
        linear = self.settings.window_weights == "linear"
        return {
            place + d: 1 - linear * (abs(d) - 1) / max(left, right)
            for d in range(-left, right + 1)
            if d and 0 <= place % N + d < N and DOCUMENT_OF[place % N + d] == DOCUMENT_OF[place % N]
        }

    def word(self, place):
        return (1, place), self.words[place % N]

    def inputs(self, centre, observed):
        learned = self.settings.position_weights
        if not self.settings.architecture.predicts_word:
            key, word = self.word(centre)
            return [(key, "r", word, self.rows[observed - centre] if learned else None, 1)]
        window = self.window(centre)
        inputs = [
            (self.word(place)[0], "r", self.word(place)[1])
            + ((self.rows[place - centre], 1) if learned else (None, weight / sum(window.values())))
            for place, weight in window.items()
        ]
        if self.settings.architecture.has_documents:
            document = DOCUMENT_OF[centre % N]
            inputs.append(((1, 0), "D", document, len(self.parameters.positions) - 1, 1))
        return inputs

    @property
    def has_random_radius(self):
        settings = self.settings
        has_own_weights = settings.position_weights and not settings.share_positions
        return settings.window_weights == "linear" and (has_own_weights or not settings.share_noise)

    def groups(self, pairs, noise):
        """{prediction: (its group, that group's noise words)}. Far predictions have groups of
        their own, if they get more noise words."""
        plan, found, noise, first = self.plan, {}, list(enumerate(noise)), 0
        sizes = {p: plan.far_noise if abs(c - o) > 1 else plan.group_noise for _, c, o, p in pairs}
        for size in sorted(set(sizes.values())):
            members = sorted(p for p in sizes if sizes[p] == size)
            count = -(-len(members) // plan.group)
            for group in range(count):
                words, noise = [((0, n), word) for n, word in noise[:size]], noise[size:]
                found |= dict.fromkeys(members[group::count], (first + group, words))
            first += count
        assert not noise
        return found

    def blocks(self):
        """Runs the compiled loop, and gives each block's examples, (centre, observed) pairs and
        number of runs."""
        self.worker.open(0, 0)
        assert self.worker.words() == self.words * 3
        while self.worker.step():
            pairs, noise, runs = self.worker.last_block()
            groups = self.groups(pairs, noise)
            left = self.settings.sides[0]
            later = [range(stop - left, 3 * N) if goes else range(0) for _, stop, goes in runs]
            is_weighted = not (self.settings.architecture.predicts_word or self.has_random_radius)
            examples = [
                reference.Example(
                    self.inputs(centre, observed),
                    self.word(observed),
                    groups[prediction][1],
                    self.window(centre)[observed] if is_weighted else 1,
                    groups[prediction][0],
                    run,
                    runs[run][0],
                    later[run],
                )
                for run, centre, observed, prediction in pairs
            ]
            yield (
                examples,
                [(centre % N, observed % N) for _, centre, observed, _ in pairs],
                len(runs),
            )
        self.worker.close()


def check_against_reference(model, **settings):
    case = Case(model, **settings)
    (p, sums), before, rate = case.snapshot(), case.snapshot()[0], case.plan.rates
    rates = dict(zip("rqbcD", np.array(rate) / 2, strict=True))  # the chunk's middle is the run's
    assert (rates["b"] == 0) == case.settings.architecture.tied
    if case.settings.optimizer == "sgd":
        pace = case.parameters.context[:, PACE].astype(float)
        rates |= {name: rates[name] * pace for name in "rqb"}
    learner = reference.Learner(p, sums, rates, case.nce, case.plan)
    all_pairs, three_roles = [], False
    taps_in_rows = np.bincount([*case.rows.values()], minlength=len(p["c"])).clip(1)
    for examples, pairs, runs in case.blocks():
        learner.learn(examples, runs, taps_in_rows)
        all_pairs += pairs
        three_roles |= bool(
            {e.observed[1] for e in examples}
            & {word for e in examples for _, word in e.noise}
            & {row for e in examples for _, matrix, row, _, _ in e.inputs if matrix == "r"}
        )

    got, got_sums = case.snapshot()
    assert not learner.deferred
    assert three_roles
    assert np.abs(p["r"] - before["r"]).max() > 1e-3
    for name in p:
        change = np.abs(p[name] - before[name]).max(initial=0)
        np.testing.assert_allclose(
            got[name], p[name], rtol=0, atol=3e-6 + 1e-4 * change, err_msg=name
        )
    for name in sums:
        np.testing.assert_allclose(got_sums[name], sums[name], rtol=1e-3, err_msg=name)
    assert case.totals[0] == pytest.approx(learner.loss, rel=1e-4)
    for matrix in case.parameters.matrices():
        assert not matrix[:, case.settings.dim : VECTOR_SUM].any()

    if case.settings.architecture.predicts_word:
        assert sorted(all_pairs) == [(place, place) for place in range(N)]
    else:
        expected = [(centre, place) for centre in range(N) for place in case.window(centre)]
        if case.has_random_radius and settings["window"] != 1:
            assert (
                {(a, b) for a, b in expected if abs(a - b) == 1} <= set(all_pairs) < set(expected)
            )
        else:
            assert sorted(all_pairs) == expected


@pytest.mark.parametrize("window_weights", ["flat", "linear"])
@pytest.mark.parametrize("share_noise", [True, False])
@pytest.mark.parametrize("optimizer", ["sgd", "adagrad"])
@pytest.mark.parametrize(("model", "switches"), VARIANTS)
def test_every_model_and_switch(model, switches, optimizer, share_noise, window_weights):
    check_against_reference(
        model,
        dim=13,
        window=3,
        noise=3,
        optimizer=optimizer,
        share_noise=share_noise,
        window_weights=window_weights,
        **switches,
    )


@pytest.mark.parametrize("instruction_set", _kernels.supported())
@pytest.mark.parametrize(
    ("dim", "window", "optimizer"),
    [(1, 1, "sgd"), (16, (4, 0), "adagrad"), (47, (0, 3), "sgd"), (109, (2, 9), "adagrad")],
)
@pytest.mark.parametrize(("model", "switches"), SHAPES)
def test_every_instruction_set_and_shape(
    model, switches, dim, window, optimizer, instruction_set, monkeypatch
):
    monkeypatch.setenv("LBL_SIMD", instruction_set)
    check_against_reference(model, dim=dim, window=window, noise=2, optimizer=optimizer, **switches)


@pytest.mark.parametrize("instruction_set", _kernels.supported()[:-1])
@pytest.mark.parametrize(("model", "switches"), VARIANTS)
def test_instruction_sets_agree_with_the_baseline(model, switches, instruction_set, monkeypatch):
    results = []
    for name in (instruction_set, "baseline"):
        monkeypatch.setenv("LBL_SIMD", name)
        results.append(trainer(model, dim=75, **switches).train(DOCUMENTS * 5).vectors())
    np.testing.assert_allclose(*results, atol=1e-3 * np.abs(results[1]).max())


@pytest.mark.parametrize(("model", "switches"), VARIANTS)
def test_reference_gradients_are_the_objectives(model, switches):
    case = Case(model, dim=3, window=2, noise=2, window_weights="linear", **switches)
    p, _ = case.snapshot()
    examples, *_ = next(case.blocks())
    examples = examples[::3]
    summed = {name: np.zeros_like(matrix) for name, matrix in p.items()}
    summed["q"] = summed["r"] if p["q"] is p["r"] else summed["q"]
    for (_, name, row), gradient in reference.gradients(p, examples, *case.nce).items():
        summed[name][row] += gradient
    for name, matrix in p.items():
        for index in np.ndindex(matrix.shape):
            value, sides = matrix[index], []
            for nudge in (1e-5, -1e-5):
                matrix[index] = value + nudge
                sides.append(reference.objective(p, examples, *case.nce))
            matrix[index] = value
            assert summed[name][index] == pytest.approx((sides[0] - sides[1]) / 2e-5, abs=1e-6)


@pytest.mark.parametrize("prior", ["noise", "none"])
def test_a_tied_models_prior(prior):
    case = Case("cbow-lbl", prior=prior)
    k, log_k_noise = case.nce
    expected = log_k_noise - np.log(k) if prior == "noise" else 0 * log_k_noise
    np.testing.assert_allclose(case.snapshot()[0]["b"], expected, atol=1e-6)
