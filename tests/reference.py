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


def prediction(p, example):
    terms = (s * (1 if t is None else p["c"][t]) * p[m][row] for _, m, row, t, s in example.inputs)
    return sum(terms, np.zeros(p["r"].shape[1]))


def candidates(p, example, k, log_k_noise):
    """(key, word, label, weight, logit): NCE's logit is s(w, h) - log(k Pn(w))."""
    h = prediction(p, example)
    share = example.weight * k / len(example.noise)
    words = [(*example.observed, 1, example.weight), *((*n, 0, share) for n in example.noise)]
    return [(key, w, y, a, h @ p["q"][w] + p["b"][w] - log_k_noise[w]) for key, w, y, a in words]


def objective(p, examples, k, log_k_noise):
    return -sum(
        weight * np.logaddexp(0, -logit if label else logit)
        for example in examples
        for _, _, label, weight, logit in candidates(p, example, k, log_k_noise)
    )


def gradients(p, examples, k, log_k_noise):
    """{(key, matrix, row): gradient of the objective through that occurrence}"""
    q = "r" if p["q"] is p["r"] else "q"
    result = defaultdict(float)
    for example in examples:
        h, d_h = prediction(p, example), 0
        for key, word, label, weight, logit in candidates(p, example, k, log_k_noise):
            factor = weight * (label - 1 / (1 + np.exp(-logit)))
            result[key, q, word] += factor * h
            result[key, "b", word] += factor
            d_h = d_h + factor * p["q"][word]
        for key, matrix, row, tap, scale in example.inputs:
            result[key, matrix, row] += scale * (1 if tap is None else p["c"][tap]) * d_h
            if tap is not None:
                result[(2,), "c", tap] += scale * p[matrix][row] * d_h
    return result


def step(p, sums, gradients, rates):
    """AdaGrad, for the matrices that have `sums`, takes occurrences in their keys' order."""
    for (_, matrix, row), gradient in sorted(gradients.items(), key=lambda item: item[0]):
        rate = np.broadcast_to(rates[matrix], len(p[matrix]))[row]
        if matrix in sums:
            sums[matrix][row] += np.mean(gradient**2)
            rate = rate / np.sqrt(sums[matrix][row])
        p[matrix][row] += rate * gradient
