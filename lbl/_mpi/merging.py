from __future__ import annotations

import os

import numpy as np

from lbl._training.parameters import OFFSET, VECTOR_SUM

K = lambda n, d: float(os.environ.get("K_" + n, d))


class Merger:
    def __init__(self, plan, parameters, threads, wire):
        self._plan, self._wire, self._dim = plan, wire, parameters.dim
        self._matrices = [*parameters.word_matrices(), parameters.positions]
        self._bases = [np.empty_like(m) for m in self._matrices]
        self.buf = np.empty((2048, self._dim + 7), np.float32)

    def begin(self):
        for m, b in zip(self._matrices, self._bases):
            b[:] = m

    def merge(self, n, rate):
        for m, b, lr in zip(self._matrices[:-1], self._bases, self._plan.rates):
            for at in range(0, n, 2048):
                s = slice(at, min(n, at + 2048))
                self._rows(m[s], b[s], lr * rate)
        m, b = self._matrices[-1], self._bases[-1]
        d = m - b
        sq = self._wire.add_up(np.array([(d * d).sum()]))[0]
        d = self._wire.add_up(d)
        p = K("P", 1)
        b += d * (min(1, sq / ((d * d).sum() + 1e-30)) if p < 0 else self._wire.size ** -p)
        m[:] = b

    def _rows(self, m, b, lr):
        dim = self._dim
        buf = self.buf[: len(m)]
        d = buf[:, :dim]
        np.subtract(m[:, :dim], b[:, :dim], out=d)
        np.subtract(m[:, VECTOR_SUM:], b[:, VECTOR_SUM:], out=buf[:, dim : dim + 3])
        sq = buf[:, dim + 3] = np.einsum("ij,ij->i", d, d)
        buf[:, dim + 4] = buf[:, dim + 2] ** 2
        kept = m[:, VECTOR_SUM]
        eta = lr / np.sqrt(kept) if self._plan.adagrad else lr * kept
        h = K("D", 0) * sq / dim / eta + 1e-12
        if K("G", 0):
            h += K("G", 0) * lr * 2 * (np.sqrt(kept) - np.sqrt(b[:, VECTOR_SUM]))
        buf[:, dim + 5] = h
        buf[:, dim + 6] = -np.expm1(-h)
        self._wire.add_up(buf)
        s = -np.expm1(-buf[:, dim + 5]) / buf[:, dim + 6]
        a = np.minimum(1, buf[:, dim + 3] / (np.einsum("ij,ij->i", d, d) + 1e-30)) ** K("A", 1)
        s = np.maximum(s * a if K("M", 0) else np.minimum(s, a), 1 / self._wire.size)
        d *= s[:, None]
        b[:, :dim] += d
        b[:, VECTOR_SUM:OFFSET] += buf[:, dim : dim + 2] * K("S", 1)
        b[:, OFFSET] += buf[:, dim + 2] * np.minimum(1, buf[:, dim + 4] / (buf[:, dim + 2] ** 2 + 1e-30))
        m[:] = b
