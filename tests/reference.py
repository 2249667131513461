"""The papers' equations in float64, one prediction at a time.

Parameters: r (context), q (target; the same array in a tied model), b (the log prior or bias),
c (position weights, a row for each tap, then c_d) and D (documents).
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np


@dataclass
class Example:
    """One observed word. Each word comes with a key that says which occurrence it is."""

    inputs: list  # (key, matrix, row, tap, scale): h is the sum of scale * c[tap] * matrix[row]
    observed: tuple  # (key, word)
    noise: list  # (key, word)
    weight: float
    group: int  # that shares the noise words
    run: int  # of neighbouring centres
    centre: int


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

    def step(self, gradients):
        before = {name: sums.copy() for name, sums in self.sums.items()}
        for (_, matrix, row), gradient in gradients.items():
            rate = np.broadcast_to(self.rates[matrix], len(self.p[matrix]))[row]
            if matrix in self.sums and rate:
                self.sums[matrix][row] += (square := np.mean(gradient**2))
                rate = rate / np.sqrt(max(before[matrix][row], square))
            self.p[matrix][row] += rate * gradient

    def step_targets(self, examples, hs, d_hs, by, part):
        for numbers in _grouped(examples, by):
            gathered = defaultdict(float)
            for i in numbers:
                words = candidates(examples[i], self.k)[part]
                self.loss -= likelihood(self.p, hs[i], words, self.log_k_noise)
                d_hs[i] += targets_back(self.p, hs[i], words, self.log_k_noise, gathered)
            self.step(gathered)

    def learn(self, examples, n_runs):
        plan, hs = self.plan, [prediction(self.p, example) for example in examples]
        d_hs = [0 * h for h in hs]
        if plan.model.predicts_word or plan.predicts_positions:
            self.step_targets(examples, hs, d_hs, "group", slice(None))
        else:
            self.step_targets(examples, hs, d_hs, "group", slice(1, None))
            self.step_targets(examples, hs, d_hs, "run", slice(1))
        d_positions = defaultdict(float)
        for numbers in _grouped(examples, "run" if plan.model.predicts_word else "centre"):
            gathered = defaultdict(float)
            for i in numbers:
                inputs_back(self.p, examples[i], d_hs[i], gathered)
            sampled = (self.runs + examples[i].run + 1) % plan.position_sampling == 0
            for key in [key for key in gathered if key[1] == "c"]:
                d_positions[key] += sampled * plan.position_sampling * gathered.pop(key)
            self.step(gathered)
        self.step(d_positions)
        self.runs += n_runs


def _grouped(examples, field):
    groups = defaultdict(list)
    for i, example in enumerate(examples):
        groups[getattr(example, field)].append(i)
    return [groups[key] for key in sorted(groups)]
