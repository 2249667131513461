"""The builds of `csrc/` that this CPU runs, and one thread's scratch space for them."""

cimport cython

cdef enum:
    MOST_LINES = 12288  # 768 kB; more would push each other out of the cache

# The columns at a row's end, as Python indexes them.
OFFSET, BIAS_SUM, VECTOR_SUM, PACE = -LBL_OFFSET, -LBL_BIAS_SUM, -LBL_VECTOR_SUM, -LBL_PACE
TAIL = max(LBL_OFFSET, LBL_BIAS_SUM, LBL_VECTOR_SUM)
LONGEST_RUN = LBL_RUN
WIDEST_WINDOW = LBL_MOST_TAPS // 2  # words on each side


def supported():
    """The names of the instruction sets that this CPU runs, best first."""
    names = []
    while lbl_supported_kernels(len(names)) != NULL:
        names.append(lbl_supported_kernels(len(names)).name.decode())
    return names


@cython.final
cdef class Workspace(Arena):
    def __init__(self, str instruction_set, int dim, int stride):
        self.kernels = lbl_supported_kernels(supported().index(instruction_set))
        self.layout.per_component = 1.0 / dim
        self.layout.stride = stride
        self.layout.width = (dim + self.kernels.lanes - 1) // self.kernels.lanes * self.kernels.lanes
        self.zero_row = self.rows(1)
        # Padding is stepped by nothing at all, but at a rate that must be finite.
        self.zero_row[stride - LBL_VECTOR_SUM] = self.zero_row[stride - LBL_BIAS_SUM] = 1
        self.ones_row = self.rows(1)
        for d in range(dim):
            self.ones_row[d] = 1
        self._lines = <const char**>self.zeros(MOST_LINES + stride, sizeof(char*))
        self.layout.prefetch_limit = self._lines + MOST_LINES
        self.start_prefetching()

    cdef float* rows(self, int count) except NULL:
        return <float*>self.zeros(count + LBL_SLACK, self.layout.stride * sizeof(float))

    cdef float** row_pointers(self, int count) except NULL:
        cdef float** pointers = <float**>self.zeros(count + LBL_SLACK, sizeof(float*))
        for i in range(count + LBL_SLACK):
            pointers[i] = self.zero_row
        return pointers
