"""Reads strips of the token cache, subsamples them, and deals them out in blocks."""

cimport cython
from libc.errno cimport EINTR, EIO, errno
from posix.unistd cimport pread

from lbl._tokens._sentinels cimport END_DOCUMENT, END_RECORD
from lbl._engine._random cimport GOLDEN, mix


cdef inline int64_t last_not_above(const int64_t* rising, int64_t n, int64_t value) noexcept nogil:
    cdef int64_t half, low = 0
    while n > 1:
        half = n // 2
        low += half * (rising[low + half] <= value)
        n -= half
    return low


@cython.final
cdef class Chunk(Arena):
    """A few strips from unrelated places in the corpus, each with margins that keep its edges
    from cutting a window.

    The strips' centres are dealt out evenly to lanes, and a block takes a run from every lane.
    Predictions that share noise words then come from different documents, which is what makes
    sharing harmless: a noise word that fits one topic is not pushed away from it by all at once.
    """

    def __init__(self, tokens, plan):
        self._kept.append(tokens)
        self.extent_descriptors = <const int64_t*>self.borrow(tokens.descriptors, "int64")
        self.extent_starts = <const int64_t*>self.borrow(tokens.starts, "int64")
        self.extent_offsets = <const int64_t*>self.borrow(tokens.offsets, "int64")
        if plan.model.has_documents:
            self.document_starts = <const int64_t*>self.borrow(tokens.document_starts, "int64")
            self.n_documents = tokens.n_documents
        self.n_extents = len(tokens.offsets)
        self.keep = <const uint32_t*>self.borrow(plan.keep, "uint32")
        self.last_keep = len(plan.keep) - 1
        self.margin = plan.margin
        self.low, self.high = 0, len(tokens)
        self.subsamples = True
        size = plan.strip_size + 2 * plan.margin + 2
        self.tokens = <uint32_t*>self.zeros(size, sizeof(uint32_t))
        self.strips = <Strip*>self.zeros(plan.strips, sizeof(Strip))
        self.n_lanes = plan.lanes
        self.lanes = <Lane*>self.zeros(plan.lanes, sizeof(Lane))
        self.words = <uint32_t*>self.zeros(size * plan.strips, sizeof(uint32_t))
        self.record_starts = <int*>self.zeros(size * plan.strips + 1, sizeof(int))
        self.record_documents = <int64_t*>self.zeros(size * plan.strips + 1, sizeof(int64_t))

    cdef void confine(self, int64_t low, int64_t high, int64_t document) noexcept nogil:
        """From now on, strips and their margins lie between these places, in this document."""
        self.low, self.high, self.first_document = low, high, document
        self.n_documents = 0

    cdef void clear(self) noexcept nogil:
        self.n_words = self.n_records = self.n_strips = self.n_read = 0

    cdef int add_strip(self, int64_t start, int64_t stop, uint64_t key) noexcept nogil:
        """Returns 0 or an errno. A token's fate follows from `key` and its place alone, so
        neighbouring strips agree on their margins."""
        cdef int64_t first = max(start - self.margin, self.low)
        cdef int64_t last = min(stop + self.margin, self.high)
        cdef int error = self._fill(first, last)
        if error:
            return error
        self.record_documents[self.n_records] = self.first_document + last_not_above(
            self.document_starts, self.n_documents, first)

        cdef const uint32_t* tokens = self.tokens
        cdef Strip* strip = self.strips + self.n_strips
        key -= self.low * GOLDEN
        self._subsample(tokens, start - first, key + first * GOLDEN)
        strip.start, strip.record = self.n_words, self.n_records
        self.n_read += self._subsample(tokens + (start - first), stop - start, key + start * GOLDEN)
        strip.stop = self.n_words
        strip.first_document = self.record_documents[strip.record]
        strip.last_document = self.record_documents[self.n_records - (
            tokens[stop - first - 1] == END_DOCUMENT)]
        self._subsample(tokens + (stop - first), last - stop, key + stop * GOLDEN)
        self.n_records += 1
        self.record_starts[self.n_records] = self.n_words
        self.n_strips += 1
        return 0

    cdef int _fill(self, int64_t start, int64_t stop) noexcept nogil:
        cdef char* out = <char*>self.tokens
        cdef int64_t offset, left, got
        cdef int64_t extent = last_not_above(self.extent_starts, self.n_extents, start)
        cdef int descriptor
        while start < stop:
            offset = 4 * (self.extent_offsets[extent] + start - self.extent_starts[extent])
            descriptor = self.extent_descriptors[extent]
            extent += 1
            left = 4 * (min(stop, self.extent_starts[extent]) - start)
            start += left // 4
            while left:
                got = pread(descriptor, out, left, offset)
                if got > 0:
                    out += got
                    offset += got
                    left -= got
                elif got == 0:
                    return EIO
                elif errno != EINTR:
                    return errno
        return 0

    cdef int _subsample(self, const uint32_t* tokens, int count, uint64_t key) noexcept nogil:
        """Returns how many of the tokens were words."""
        cdef uint32_t* words = self.words
        cdef uint32_t token, always = 0xFFFFFFFFU, last_keep = self.last_keep * self.subsamples
        cdef const uint32_t* keep = self.keep if self.subsamples else &always
        cdef int i, kept = self.n_words, records = self.n_records
        for i in range(count):
            token = tokens[i]
            key += GOLDEN
            if token < END_RECORD:
                words[kept] = token
                kept += (mix(key) >> 32) <= keep[min(token, last_keep)]
            else:
                self.n_records += 1
                self.record_starts[self.n_records] = kept
                self.record_documents[self.n_records] = (
                    self.record_documents[self.n_records - 1] + (token == END_DOCUMENT))
        self.n_words = kept
        return count - (self.n_records - records)

    cdef void deal(self) noexcept nogil:
        """Once all strips are in. No lane ends before the others, or its last blocks would share
        noise among neighbours."""
        cdef int64_t total = 0, first, passed = 0
        cdef int s, i
        for s in range(self.n_strips):
            total += self.strips[s].stop - self.strips[s].start
        s = 0
        for i in range(self.n_lanes):
            first = i * total // self.n_lanes
            while passed + self.strips[s].stop - self.strips[s].start < first:
                passed += self.strips[s].stop - self.strips[s].start
                s += 1
            self.lanes[i] = Lane(
                s, self.strips[s].record, self.strips[s].start + first - passed,
                (i + 1) * total // self.n_lanes - first, True)

    cdef int next_block(self, Segment* segments, int run) noexcept nogil:
        """Take up to `run` centres from each lane, and return how many segments they fall in."""
        cdef int i, wanted, count = 0
        cdef Segment* segment
        cdef Lane* lane
        for i in range(self.n_lanes):
            lane = self.lanes + i
            wanted = min(run, lane.left)
            lane.left -= wanted
            while wanted:
                while lane.place == self.strips[lane.strip].stop:
                    lane.strip += 1
                    lane.place, lane.record = self.strips[lane.strip].start, self.strips[lane.strip].record
                    lane.has_jumped = True
                while self.record_starts[lane.record + 1] <= lane.place:
                    lane.record += 1
                    lane.has_jumped = True
                segment = segments + count
                segment.record_start = self.record_starts[lane.record]
                segment.record_stop = self.record_starts[lane.record + 1]
                segment.document = self.record_documents[lane.record]
                segment.start, segment.goes_on = lane.place, not lane.has_jumped
                segment.stop = min(lane.place + wanted, segment.record_stop, self.strips[lane.strip].stop)
                segment.lane = i
                segment.will_go_on = lane.left and segment.stop < min(
                    segment.record_stop, self.strips[lane.strip].stop)
                wanted -= segment.stop - segment.start
                lane.place, lane.has_jumped = segment.stop, False
                count += 1
        return count
