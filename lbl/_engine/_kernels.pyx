"""The builds of `csrc/` that this CPU runs, and one thread's scratch space for them."""

cimport cython

cdef enum:
    MOST_PIECES = 3072  # 768 kB; more would push each other out of the cache

# The columns at a row's end, as Python indexes them.
OFFSET, BIAS_SUM, VECTOR_SUM, PACE = -LBL_OFFSET, -LBL_BIAS_SUM, -LBL_VECTOR_SUM, -LBL_PACE
TAIL = max(LBL_OFFSET, LBL_BIAS_SUM, LBL_VECTOR_SUM)
cdef bint CAN_CLAIM_ROWS = lbl_can_claim_rows()  # slow to ask in a virtual machine


def supported():
    """The names of the instruction sets that this CPU runs, best first."""
    names = []
    while lbl_supported_kernels(len(names)) != NULL:
        names.append(lbl_supported_kernels(len(names)).name.decode())
    return names


cdef const Kernels* kernels_for(str instruction_set) except NULL:
    return lbl_supported_kernels(supported().index(instruction_set))


@cython.final
cdef class Workspace(Arena):
    def __init__(self, str instruction_set, int dim, int stride, bint is_contended):
        self.kernels = kernels_for(instruction_set)
        self.layout.per_component = 1.0 / dim
        self.layout.stride = stride
        self.layout.claims_rows = is_contended and CAN_CLAIM_ROWS
        registers = (dim + self.kernels.lanes - 1) // self.kernels.lanes
        tiles = (registers + LBL_WIDEST_TILE - 1) // LBL_WIDEST_TILE
        self.layout.width = registers * self.kernels.lanes
        self.layout.tile = (registers + tiles - 1) // tiles
        self.zero_row = self.rows(1)
        self.ones_row = self.rows(1)
        for d in range(dim):
            self.ones_row[d] = 1
        self._pieces = <const char**>self.zeros(MOST_PIECES + stride, sizeof(char*))
        self.layout.prefetch_limit = self._pieces + MOST_PIECES
        self.start_prefetching()

    cdef float* rows(self, int count) except NULL:
        return <float*>self.zeros(count + LBL_SLACK, self.layout.stride * sizeof(float))

    cdef float** row_pointers(self, int count) except NULL:
        cdef float** pointers = <float**>self.zeros(count + LBL_SLACK, sizeof(float*))
        for i in range(count + LBL_SLACK):
            pointers[i] = self.zero_row
        return pointers

    cdef float** listed_rows(self, int count) except NULL:
        """New rows that follow each other, as a list."""
        cdef float* first = self.rows(count)
        cdef float** pointers = self.row_pointers(count)
        cdef int i
        for i in range(count + LBL_SLACK):
            pointers[i] = first + i * self.layout.stride
        return pointers

    cdef float* numbers(self, int count) except NULL:
        return <float*>self.zeros(count + LBL_SLACK, sizeof(float))
