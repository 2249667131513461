"""The rows that a block's windows cover."""

cimport cython


@cython.final
cdef class Span:
    """Each word of a segment has one slot, however many windows it is in."""

    def __init__(self, Workspace space, parameters, plan):
        self.space = space
        self.left, self.right, self.run = plan.left, plan.right, plan.run
        self.tied = plan.model.tied
        self.predicts_word = plan.model.predicts_word
        self.learns_positions = plan.position_weights
        self.has_documents = plan.model.has_documents
        self.context = FirstRows(space, parameters.context, plan.private_rows)
        self.target = self.context if self.tied else FirstRows(
            space, parameters.target, plan.private_rows)
        self.positions = FirstRows(space, parameters.positions, len(parameters.positions))
        # Only the documents at a strip's two ends can be in another thread's hands too.
        self.documents = ChosenRows(space, parameters.documents, 2 * plan.strips)

        cdef int slots = 1 + plan.block * (self.left + self.right + 1)
        self.segments = <Segment*>space.zeros(plan.block, sizeof(Segment))
        self.upcoming = <Segment*>space.zeros(plan.block, sizeof(Segment))
        self.slots = <Slots*>space.zeros(plan.block, sizeof(Slots))
        self.context_rows = space.row_pointers(slots)
        self.target_rows = self.context_rows if self.tied else space.row_pointers(slots)

    cdef void load(self, Chunk chunk) noexcept nogil:
        cdef int s
        chunk.deal()
        self.n_upcoming = chunk.next_block(self.upcoming, self.run)
        self.load_busiest()
        for s in range(chunk.n_strips if self.has_documents else 0):
            self.documents.load(chunk.strips[s].first_document)
            self.documents.load(chunk.strips[s].last_document)

    cdef void load_busiest(self) noexcept nogil:
        self.context.load()
        if not self.tied:
            self.target.load()
        self.positions.load()

    cdef void merge_busiest(self) noexcept nogil:
        self.context.merge()
        if not self.tied:
            self.target.merge()
        if self.learns_positions:
            self.positions.merge()

    cdef int next_block(self, Chunk chunk) noexcept nogil:
        """Lay out the chunk's next block, and return its number of centres."""
        cdef Segment* segment
        cdef Slots* slots
        cdef int s, n, slot = 1, place, centres = 0
        cdef const uint32_t* words
        self.segments, self.upcoming, self.n_segments = self.upcoming, self.segments, self.n_upcoming
        self.n_upcoming = chunk.next_block(self.upcoming, self.run)
        self._send_for_upcoming(chunk)
        for s in range(self.n_segments):
            segment, slots = self.segments + s, self.slots + s
            slots.first = slot
            slots.centre = slot + self.left
            slots.centres = segment.stop - segment.start
            centres += slots.centres
            slots.start = slots.centre - min(self.left, segment.start - segment.record_start)
            slots.stop = (
                slots.centre + slots.centres + min(self.right, segment.record_stop - segment.stop))
            words = chunk.words + segment.start - (slots.centre - slots.start)
            n = slots.stop - slots.start
            if self.tied or self.predicts_word:
                self.context.rows(words, n, self.context_rows + slots.start)
            else:
                self.context.rows(
                    chunk.words + segment.start, slots.centres, self.context_rows + slots.centre)
            if not self.tied and self.predicts_word:
                self.target.rows(
                    chunk.words + segment.start, slots.centres, self.target_rows + slots.centre)
            elif not self.tied:
                self.target.rows(words, n, self.target_rows + slots.start)
            slot = slots.centre + slots.centres + self.right
            for place in range(slots.first, slots.start):
                self.context_rows[place] = self.space.zero_row
            for place in range(slots.stop, slot):
                self.context_rows[place] = self.space.zero_row
            if self.has_documents:
                slots.document = self.documents.row(segment.document)
        return centres

    cdef void _send_for_upcoming(self, Chunk chunk) noexcept nogil:
        cdef Segment* segment
        cdef int s, start, stop
        for s in range(self.n_upcoming):
            segment = self.upcoming + s
            start = segment.start + self.right if segment.goes_on else max(
                segment.start - self.left, segment.record_start)
            stop = min(segment.stop + self.right, segment.record_stop)
            if self.predicts_word:
                self.context.prefetch(chunk.words + start, stop - start)
            else:
                self.target.prefetch(chunk.words + start, stop - start)
            if self.tied:
                continue
            if self.predicts_word:
                self.target.prefetch(chunk.words + segment.start, segment.stop - segment.start)
            else:
                self.context.prefetch(chunk.words + segment.start, segment.stop - segment.start)
