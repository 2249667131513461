"""The builds of `csrc/` that this CPU runs, and one thread's scratch space for them."""

cimport cython

cdef enum:
    MOST_LINES = 4096  # a quarter of a megabyte; more would push each other out of the cache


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
        self.layout.dim = dim
        self.layout.stride = stride
        self.layout.width = (dim + self.kernels.lanes - 1) // self.kernels.lanes * self.kernels.lanes
        self.zero_row = self.rows(1)
        self.ones_row = self.rows(1)
        for d in range(dim):
            self.ones_row[d] = 1
        self._lines = <const char**>self.zeros(MOST_LINES + stride, sizeof(char*))
        self.start_prefetching()

    cdef float* rows(self, int count) except NULL:
        return <float*>self.zeros(count + LBL_SLACK, self.layout.stride * sizeof(float))

    cdef float** row_pointers(self, int count) except NULL:
        cdef float** pointers = <float**>self.zeros(count + LBL_SLACK, sizeof(float*))
        for i in range(count + LBL_SLACK):
            pointers[i] = self.zero_row
        return pointers

    cdef void start_prefetching(self) noexcept nogil:
        self.layout.prefetch = self.layout.prefetch_end = self._lines

    cdef void prefetch(self, const float* row) noexcept nogil:
        """Have the kernels fetch this row while they work on the present block."""
        cdef const char** end = self.layout.prefetch_end
        cdef int line, lines = self.layout.stride // 16
        if end - self._lines < MOST_LINES:
            for line in range(lines):
                end[line] = <const char*>(row + 16 * line)
            self.layout.prefetch_end = end + lines
