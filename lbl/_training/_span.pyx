"""The rows that a block's windows cover, and the gradients that gather for them."""

cimport cython
from libc.string cimport memset

from lbl._training._kernels cimport LBL_SLACK


@cython.final
cdef class Span:
    """Each word of a block has one slot, however many windows it is in, so its row is written
    once. In a tied model the slot's context and target gradients are one."""

    def __init__(self, Workspace space, parameters, plan):
        self.space = space
        self.left, self.right = plan.left, plan.right
        self.tied = plan.model.tied
        self.predicts_word = plan.model.predicts_word
        self.has_documents = plan.model.has_documents
        self.context = FirstRows(space, parameters.context, plan.private_rows)
        self.target = self.context if self.tied else FirstRows(
            space, parameters.target, plan.private_rows)
        self.positions = FirstRows(space, parameters.positions, len(parameters.positions))
        # Only the documents at a strip's two ends can be in another thread's hands too.
        self.documents = ChosenRows(space, parameters.documents, 2 * plan.strips)

        cdef int slots = plan.block * (self.left + self.right + 2)
        self.segments = <Segment*>space.zeros(plan.block, sizeof(Segment))
        self.slots = <Slots*>space.zeros(plan.block, sizeof(Slots))
        self.context_rows = space.row_pointers(slots)
        self.target_rows = self.context_rows if self.tied else space.row_pointers(slots)
        self.d_context = space.rows(slots)
        self.d_target = self.d_context if self.tied else space.rows(slots)
        self.d_biases = <float*>space.zeros(slots + LBL_SLACK, sizeof(float))
        self.d_positions = space.rows(len(parameters.positions))

    cdef void load(self, Chunk chunk) noexcept nogil:
        self.context.load()
        if not self.tied:
            self.target.load()
        self.positions.load()
        cdef int s
        for s in range(chunk.n_strips if self.has_documents else 0):
            self.documents.load(chunk.strips[s].first_document)
            self.documents.load(chunk.strips[s].last_document)

    cdef void merge(self) noexcept nogil:
        self.documents.merge()
        self.context.merge()
        if not self.tied:
            self.target.merge()
        self.positions.merge()

    cdef int next_block(self, Chunk chunk, int run) noexcept nogil:
        """Lay out the chunk's next block, and return its number of centres."""
        cdef Segment* segment
        cdef Slots* slots
        cdef int s, slot = 0, place, centres = 0
        cdef uint32_t word
        self.n_segments = chunk.next_block(self.segments, run)
        for s in range(self.n_segments):
            segment, slots = self.segments + s, self.slots + s
            slots.first = slot
            slots.centre = slot + self.left
            slots.centres = segment.stop - segment.start
            centres += slots.centres
            slots.start = slots.centre - min(self.left, segment.start - segment.record_start)
            slots.stop = (
                slots.centre + slots.centres + min(self.right, segment.record_stop - segment.stop))
            for place in range(segment.start - self.left, segment.stop + self.right):
                if slots.start <= slot < slots.stop:
                    word = chunk.words[place]
                    self.context_rows[slot] = self.context.row(word)
                    if not self.tied:
                        self.target_rows[slot] = self.target.row(word)
                else:
                    self.context_rows[slot] = self.space.zero_row
                slot += 1
            slots.document = slot
            if self.has_documents:
                self.context_rows[slot] = self.documents.row(segment.document)
            slot += 1

        cdef Strip* strip
        self.space.start_prefetching()
        for s in range(chunk.n_strips):
            strip = chunk.strips + s
            place = strip.start + self.right
            for place in range(place, min(place + run, strip.end)):
                self.space.prefetch(self.context.row(chunk.words[place]))
                if not self.tied:
                    self.space.prefetch(self.target.row(chunk.words[place]))
        return centres

    cdef void _clear(self, int start, int stop) noexcept nogil:
        cdef size_t stride = self.space.layout.stride
        if start < stop:
            memset(self.d_context + start * stride, 0, (stop - start) * stride * sizeof(float))

    cdef void update_words(self, const Rule* context, const Rule* target) noexcept nogil:
        cdef Slots* slots
        cdef int s, start, count, stride = self.space.layout.stride
        for s in range(self.n_segments):
            slots = self.slots + s
            start, count = slots.start, slots.stop - slots.start
            if not self.tied and not self.predicts_word:
                start, count = slots.centre, slots.centres
            self.space.kernels.update(
                &self.space.layout, context, self.context_rows + start,
                self.d_context + start * stride, self.d_biases + start if self.tied else NULL, count)
            if not self.tied:
                start, count = slots.start, slots.stop - slots.start
                if self.predicts_word:
                    start, count = slots.centre, slots.centres
                self.space.kernels.update(
                    &self.space.layout, target, self.target_rows + start,
                    self.d_target + start * stride, self.d_biases + start, count)
            if self.predicts_word:
                self._clear(slots.first, slots.start)
                self._clear(slots.stop, slots.document)

    cdef void update_documents(self, const Rule* rule) noexcept nogil:
        cdef int s, slot
        for s in range(self.n_segments if self.has_documents else 0):
            slot = self.slots[s].document
            self.space.kernels.update(
                &self.space.layout, rule, self.context_rows + slot,
                self.d_context + slot * self.space.layout.stride, NULL, 1)

    cdef void update_positions(self, float rate) noexcept nogil:
        cdef int stride = self.space.layout.stride
        # The centre is no part of its own context: its weights stay zero.
        memset(self.d_positions + self.left * stride, 0, stride * sizeof(float))
        self.space.kernels.update_weights(
            &self.space.layout, self.positions.local, self.d_positions, self.space.ones_row, rate,
            self.positions.count)
