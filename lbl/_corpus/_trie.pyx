"""Replaces runs of ids by one id each."""

cimport cython
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from lbl._base._arena cimport Arena
from lbl._tokens._table cimport stir

import numpy as np

cdef enum:
    BEGINS = 1
    GOES_ON = 2


cdef struct Edge:
    uint64_t key  # a node and the id that leads on from it, plus one
    uint32_t node
    uint32_t phrase  # that ends at `node`, plus one


@cython.final
cdef class Trie(Arena):
    """Phrase p is `members[starts[p]:starts[p + 1]]`, and becomes the id `n_ids + p`. The first
    `n_ids` nodes are the ids themselves."""

    cdef uint8_t* roles
    cdef Edge* edges
    cdef uint64_t mask
    cdef uint32_t n_ids

    def __init__(self, const uint32_t[::1] members, const int64_t[::1] starts, uint32_t n_ids):
        cdef Py_ssize_t phrase, at
        cdef uint32_t node, n_nodes = n_ids
        cdef Edge* edge = NULL
        self.n_ids, self.mask = n_ids, (2 << int(members.shape[0]).bit_length()) - 1
        self.roles = <uint8_t*>self.zeros(n_ids + 1, 1)
        self.edges = <Edge*>self.zeros(self.mask + 1, sizeof(Edge))
        for phrase in range(starts.shape[0] - 1):
            node = members[starts[phrase]]
            self.roles[node] |= BEGINS
            for at in range(starts[phrase] + 1, starts[phrase + 1]):
                self.roles[members[at]] |= GOES_ON
                edge = self._edge(node, members[at])
                if not edge.key:
                    edge[0] = Edge((<uint64_t>node << 32 | members[at]) + 1, n_nodes, 0)
                    n_nodes += 1
                node = edge.node
            edge.phrase = phrase + 1

    cdef inline Edge* _edge(self, uint32_t node, uint32_t id) noexcept nogil:
        """Or the empty place where it belongs."""
        cdef uint64_t key = (<uint64_t>node << 32 | id) + 1, at = stir(stir(key, 0), 0) & self.mask
        while self.edges[at].key and self.edges[at].key != key:
            at = (at + 1) & self.mask
        return self.edges + at

    cdef inline bint _has(self, uint32_t id, int role) noexcept nogil:
        return self.roles[min(id, self.n_ids)] & role

    cdef inline bint _is_cut(self, uint32_t before, uint32_t id) noexcept nogil:
        """Whether no phrase can reach this id from the one before."""
        if not self._has(id, GOES_ON) or not self._has(before, BEGINS | GOES_ON):
            return True
        return not self._has(before, GOES_ON) and not self._edge(before, id).key

    def middle(self, const uint32_t[::1] ids):
        """The longest stretch that is joined alike whatever comes before and after these ids."""
        cdef Py_ssize_t start = 1, stop = ids.shape[0] - 1
        while start < stop and not self._is_cut(ids[start - 1], ids[start]):
            start += 1
        while start < stop and not self._is_cut(ids[stop - 1], ids[stop]):
            stop -= 1
        return (start, stop) if start < stop else None

    def join(self, uint32_t[::1] ids):
        """In place. Returns the ids that are left, and the phrase at each place that has one."""
        cdef uint32_t[::1] phrases = np.empty(ids.shape[0] // 2 + 1, np.uint32)
        cdef Py_ssize_t end, at = 0, kept = 0, found = 0, n = ids.shape[0]
        cdef uint32_t id, node
        cdef Edge* edge
        with nogil:
            while at < n:
                id = node = ids[at]
                end = at = at + 1
                if self._has(id, BEGINS):
                    while end < n and self._has(ids[end], GOES_ON):
                        edge = self._edge(node, ids[end])
                        if not edge.key:
                            break
                        node, end = edge.node, end + 1
                        if edge.phrase:
                            id, at = self.n_ids + edge.phrase - 1, end
                    phrases[found] = id - self.n_ids
                    found += id >= self.n_ids
                ids[kept] = id
                kept += 1
        return np.asarray(ids[:kept]), np.asarray(phrases[:found])
