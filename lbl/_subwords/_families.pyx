"""Finds pairs of words that differ in their endings, and judges them by their vectors."""

from libc.math cimport sqrtf
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from lbl._tokens._table cimport hash_of

import numpy as np


def split(const uint8_t[::1] lines, Py_ssize_t count, int shortest_stem, int longest_ending):
    """Every way to cut each word into a stem and an ending, which may be empty. Returns the word,
    the hashes of the stem and of the ending, and the hash of the ending's first character."""
    cdef Py_ssize_t most = count * (longest_ending + 1) + 1
    cdef int32_t[::1] words = np.empty(most, np.int32)
    cdef uint64_t[:, ::1] hashes = np.empty((3, most), np.uint64)
    cdef Py_ssize_t end, cut, after, start = 0, word = 0, n = 0
    cdef int length = 0, ending
    cdef const char* text = <const char*>&lines[0]
    with nogil:
        for end in range(lines.shape[0]):
            if lines[end] != b"\n":
                length += lines[end] & 0xC0 != 0x80
                continue
            cut = after = end
            for ending in range(min(longest_ending, length - shortest_stem) + 1 if word < count else 0):
                words[n] = word
                hashes[0, n] = hash_of(text + start, cut - start)
                hashes[1, n] = hash_of(text + cut, end - cut)
                hashes[2, n] = hash_of(text + cut, after - cut)
                n, after, cut = n + 1, cut, cut - 1
                while cut > start and lines[cut] & 0xC0 == 0x80:
                    cut -= 1
            start, word, length = end + 1, word + 1, 0
    return words.base[:n], *hashes.base[:, :n]


def pair_up(
    const uint64_t[::1] stems,
    const int32_t[::1] words,
    const int32_t[::1] endings,
    const uint64_t[::1] initials,
    int largest_family,
    int64_t[:, ::1] places,
    int32_t[:, ::1] pairs,
):
    """Goes through the pairs of cuts that have one stem; such cuts must be neighbours. Endings that
    begin alike are left to the longer stem. `places[a, b]` says where in `pairs` the next pair with
    the endings a < b goes, or is negative to leave it out. It advances even if `pairs` is empty."""
    cdef Py_ssize_t i, j, a, b, first = 0
    cdef int64_t* place
    with nogil:
        for j in range(stems.shape[0]):
            if stems[j] != stems[first]:
                first = j
            for i in range(first, j if j - first < largest_family else first):
                a, b = (i, j) if endings[i] < endings[j] else (j, i)
                place = &places[endings[a], endings[b]]
                if initials[i] != initials[j] and place[0] >= 0:
                    if pairs.shape[0]:
                        pairs[place[0], 0], pairs[place[0], 1] = words[a], words[b]
                    place[0] += 1


def means(
    const float[:, :] vectors,
    const float[::1] scales,
    const int32_t[:, ::1] pairs,
    const float[::1] weights,
    const int64_t[::1] bounds,
):
    """For each pattern, whose pairs lie between two bounds: the weighted means of its first and of
    its second vectors, each vector times its scale."""
    cdef Py_ssize_t pattern, pair, side, d, dim = vectors.shape[1]
    cdef float[:, :, ::1] out = np.zeros((bounds.shape[0] - 1, 2, dim), np.float32)
    cdef const float* row
    cdef float* mean
    cdef float factor, total
    with nogil:
        for pattern in range(out.shape[0]):
            total = 0
            for pair in range(bounds[pattern], bounds[pattern + 1]):
                total += weights[pair]
            for pair in range(bounds[pattern], bounds[pattern + 1]):
                for side in range(2 if weights[pair] else 0):
                    row, mean = &vectors[pairs[pair, side], 0], &out[pattern, side, 0]
                    factor = weights[pair] / total * scales[pairs[pair, side]]
                    for d in range(dim):
                        mean[d] += factor * row[d]
    return out.base


def cosines(
    const float[:, :] vectors,
    const float[::1] scales,
    const int32_t[:, ::1] pairs,
    const float[:, :, ::1] centres,
    const int64_t[::1] bounds,
):
    """Between each pair's scaled vectors, once its pattern's two centres are taken away."""
    cdef float[::1] out = np.empty(pairs.shape[0], np.float32)
    cdef Py_ssize_t pattern, pair, d
    cdef const float* first
    cdef const float* second
    cdef float a, b, aa, ab, bb, first_scale, second_scale
    with nogil:
        for pattern in range(centres.shape[0]):
            for pair in range(bounds[pattern], bounds[pattern + 1]):
                first, first_scale = &vectors[pairs[pair, 0], 0], scales[pairs[pair, 0]]
                second, second_scale = &vectors[pairs[pair, 1], 0], scales[pairs[pair, 1]]
                aa = ab = bb = 0
                for d in range(vectors.shape[1]):
                    a = first_scale * first[d] - centres[pattern, 0, d]
                    b = second_scale * second[d] - centres[pattern, 1, d]
                    aa, ab, bb = aa + a * a, ab + a * b, bb + b * b
                out[pair] = ab / sqrtf(aa * bb + 1e-12)
    return out.base


def beginnings(const uint8_t[::1] lines, Py_ssize_t count, int length):
    """The hash of each word's first characters."""
    cdef uint64_t[::1] hashes = np.empty(count + 1, np.uint64)
    cdef Py_ssize_t at, cut = 0, start = 0, word = 0
    cdef int seen = 0
    with nogil:
        for at in range(lines.shape[0]):
            seen += lines[at] & 0xC0 != 0x80
            if seen <= length:
                cut = at + 1
            if lines[at] == b"\n" and word < count:
                hashes[word] = hash_of(<const char*>&lines[start], cut - start)
                start, word, seen = at + 1, word + 1, 0
    return hashes.base[:count]


def deal_links(
    const int32_t[:, ::1] pairs,
    const float[::1] pair_weights,
    const int32_t[::1] pair_patterns,
    int n_patterns,
    int64_t[::1] places,
    int32_t[::1] others,
    int32_t[::1] patterns,
    float[::1] weights,
):
    """Each pair is a link of its second word, and with the opposite offset one of its first. That
    offset's number is `n_patterns` higher. `places` says where each word's next link goes, and
    advances even if the last three arrays are empty."""
    cdef Py_ssize_t pair, side, place
    with nogil:
        for pair in range(pairs.shape[0]):
            for side in range(2):
                place = places[pairs[pair, side]]
                places[pairs[pair, side]] += 1
                if others.shape[0]:
                    others[place] = pairs[pair, 1 - side]
                    patterns[place] = pair_patterns[pair] + (1 - side) * n_patterns
                    weights[place] = pair_weights[pair]
