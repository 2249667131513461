"""The papers' equations in float64, one prediction at a time.

Parameters: r (context), q (target; the same array in a tied model), b (the log prior or bias),
c (position weights, whose rows taps may share, then c_d) and D (documents).
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

BATCH, LONGEST_POSITION_STEP = 16, 0.1


@dataclass
class Example:
    """One observed word. Each word comes with a key that says which occurrence it is."""

    inputs: list  # (key, matrix, row, tap, scale): h is the sum of scale * c[tap] * matrix[row]
    observed: tuple  # (key, word)
    noise: list  # (key, word)
    weight: float
    group: int  # that shares the noise words
    run: int  # of neighbouring centres
    lane: int
    later: range  # the places in the windows of the lane's next run, if that goes on from this one


def prediction(p, example):
    terms = (s * (1 if t is None else p["c"][t]) * p[m][row] for _, m, row, t, s in example.inputs)
    return sum(terms, np.zeros(p["r"].shape[1]))


def candidates(example, k):
    """(key, word, label, weight), the observed word first."""
    share = example.weight * k / len(example.noise)
    return [(*example.observed, 1, example.weight), *((*n, 0, share) for n in example.noise)]


def logit(p, h, word, log_k_noise):
    return h @ p["q"][word] + p["b"][word] - log_k_noise[word]


def likelihood(p, h, words, log_k_noise):
    return -sum(
        weight * np.logaddexp(0, (-1 if label else 1) * logit(p, h, word, log_k_noise))
        for _, word, label, weight in words
    )


def objective(p, examples, k, log_k_noise):
    return sum(likelihood(p, prediction(p, e), candidates(e, k), log_k_noise) for e in examples)


# Gradients gather in {(key, matrix, row): gradient through that occurrence}.


def targets_back(p, h, words, log_k_noise, gradients):
    """Returns the gradient of h."""
    d_h = 0
    for key, word, label, weight in words:
        factor = weight * (label - 1 / (1 + np.exp(-logit(p, h, word, log_k_noise))))
        gradients[key, "r" if p["q"] is p["r"] else "q", word] += factor * h
        gradients[key, "b", word] += factor
        d_h = d_h + factor * p["q"][word]
    return d_h


def inputs_back(p, example, d_h, gradients):
    for key, matrix, row, tap, scale in example.inputs:
        gradients[key, matrix, row] += scale * (1 if tap is None else p["c"][tap]) * d_h
        if tap is not None:
            gradients[None, "c", tap] += scale * p[matrix][row] * d_h


def gradients(p, examples, k, log_k_noise):
    result = defaultdict(float)
    for example in examples:
        d_h = targets_back(p, prediction(p, example), candidates(example, k), log_k_noise, result)
        inputs_back(p, example, d_h, result)
    return result


class Learner:
    """The order in which a block's gradients become steps. Matrices with `sums` use AdaGrad."""

    def __init__(self, p, sums, rates, nce, plan):
        self.p, self.sums, self.rates, self.plan = p, sums, rates, plan
        self.k, self.log_k_noise = nce
        self.runs = self.loss = 0
        self.deferred = {}  # {key: [(example, d_h), ...]}, for words in a later run's windows

    def step(self, gradients):
        """In the order of the keys. Vectors go in batches, whose rates are read first."""
        for matrix in ("r", "q", "D", "b"):
            keys = sorted(key for key in gradients if key[1] == matrix)
            for number, key in enumerate(keys):
                if matrix in self.sums and (number % BATCH == 0 or matrix == "b"):
                    before = self.sums[matrix].copy()
                rate = np.broadcast_to(self.rates[matrix], len(self.p[matrix]))[row := key[2]]
                if matrix in self.sums and rate:
                    self.sums[matrix][row] += (square := np.mean(gradients[key] ** 2))
                    rate = rate / np.sqrt(max(before[row], square))
                self.p[matrix][row] += rate * gradients[key]

    def score(self, examples, hs, d_hs, numbers, part):
        """Adds to the predictions' gradients, and returns those of the targets."""
        gathered = defaultdict(float)
        for i in numbers:
            words = candidates(examples[i], self.k)[part]
            self.loss -= likelihood(self.p, hs[i], words, self.log_k_noise)
            d_hs[i] += targets_back(self.p, hs[i], words, self.log_k_noise, gathered)
        return gathered

    def with_deferred(self, gathered, examples, d_hs, later):
        """A word that is also in the `later` windows of its lane takes one step, after those."""
        for example, d_h in zip(examples, d_hs, strict=True):
            for term in example.inputs:
                if term[1] == "r":
                    self.deferred.setdefault((example.lane, *term[:3]), []).append((term, d_h))
        result = {key: gradient for key, gradient in gathered.items() if key[1] != "r"}
        for key in [k for k in self.deferred if k[0] == examples[0].lane and k[1][1] not in later]:
            result[key[1:]] = sum(
                scale * (1 if tap is None else self.p["c"][tap]) * d_h
                for (*_, tap, scale), d_h in self.deferred.pop(key)
            )
        return result

    def learn(self, examples, n_runs, taps_in_rows):
        plan, hs = self.plan, [prediction(self.p, example) for example in examples]
        d_hs, observes_in_group = [0 * h for h in hs], plan.model.predicts_word
        for numbers in _grouped(examples, "group"):
            noise = self.score(examples, hs, d_hs, numbers, slice(1, None))
            own = self.score(examples, hs, d_hs, numbers, slice(observes_in_group))
            self.step(noise), self.step(own)
        d_positions = defaultdict(float)
        for numbers in _grouped(examples, "run"):
            observed = self.score(examples, hs, d_hs, numbers, slice(not observes_in_group))
            gathered = defaultdict(float)
            for i in numbers:
                inputs_back(self.p, examples[i], d_hs[i], gathered)
            if (self.runs + examples[i].run + 1) % plan.position_sampling == 0:
                for _, _, row in (key for key in gathered if key[1] == "c"):
                    d_positions[row] += gathered[None, "c", row] / taps_in_rows[row]
            if plan.defers_steps:
                run, own_d_hs = [examples[i] for i in numbers], [d_hs[i] for i in numbers]
                gathered = self.with_deferred(gathered, run, own_d_hs, run[0].later)
            self.step(observed), self.step(gathered)
        for row, gradient in d_positions.items():
            step = self.rates["c"] * plan.position_sampling * gradient
            self.p["c"][row] += step.clip(-LONGEST_POSITION_STEP, LONGEST_POSITION_STEP)
        self.runs += n_runs


def _grouped(examples, field):
    groups = defaultdict(list)
    for i, example in enumerate(examples):
        groups[getattr(example, field)].append(i)
    return [groups[key] for key in sorted(groups)]
