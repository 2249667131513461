cimport cython
from libc.stdint cimport uint32_t

from lbl._base._arena cimport Arena

cdef extern from "kernels.h" nogil:
    enum:
        LBL_SLACK
        LBL_RUN
        LBL_MOST_TAPS
        LBL_OFFSET
        LBL_PACE
        LBL_VECTOR_SUM
        LBL_BIAS_SUM

    ctypedef struct Layout "lbl_layout":
        int width, stride
        float per_component
        const char** prefetch
        const char** prefetch_end
        const char** prefetch_limit

    ctypedef struct Rule "lbl_rule":
        float rate, bias_rate
        bint adagrad

    ctypedef struct Group "lbl_group":
        int n, step
        const float* predictions
        float* d_predictions
        bint adds
        float** own
        float** shared
        int n_shared
        const float* noise_weights
        float* weights
        float* factors
        float* rates

    ctypedef struct Kernels "lbl_kernels":
        const char* name
        int lanes
        void find_rows(
            Layout*, float**, const uint32_t*, int, float*, float*, uint32_t) noexcept nogil
        void send_for_rows(Layout*, const uint32_t*, int, const float*, uint32_t) noexcept nogil
        void convolve(Layout*, float*, float**, const float*, int, int, const float*) noexcept nogil
        void convolve_back(
            Layout*, const Rule*, const float*, float**, const float*, int, int, int,
            int) noexcept nogil
        void multiply(Layout*, float*, const float*, const float*, const int*, int) noexcept nogil
        void multiply_back(
            Layout*, const Rule*, const float*, float*, const float*, const int*, int) noexcept nogil
        void correlate(Layout*, float*, const float*, float**, int) noexcept nogil
        void scale(Layout*, float*, float) noexcept nogil
        float score(Layout*, const Group*) noexcept nogil
        void score_back(Layout*, const Group*) noexcept nogil
        void step_targets(Layout*, const Rule*, const Group*) noexcept nogil
        void step_weights(Layout*, float*, float*, const float*, float, int) noexcept nogil
        void merge(Layout*, float*, const float*, const float*, const float*, int) noexcept nogil

    const Kernels* lbl_supported_kernels(int)


@cython.final
cdef class Workspace(Arena):
    cdef const Kernels* kernels
    cdef Layout layout
    cdef float* zero_row
    cdef float* ones_row
    cdef const char** _lines

    cdef float* rows(self, int count) except NULL
    cdef float** row_pointers(self, int count) except NULL

    cdef inline void start_prefetching(self) noexcept nogil:
        self.layout.prefetch = self.layout.prefetch_end = self._lines
