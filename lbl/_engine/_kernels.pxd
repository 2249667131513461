cimport cython
from libc.stdint cimport int8_t, int16_t, uint32_t

from lbl._base._arena cimport Arena

cdef extern from "kernels.h" nogil:
    enum:
        LBL_SLACK
        LBL_BATCH
        LBL_WIDEST_TILE
        LBL_OFFSET
        LBL_PACE
        LBL_VECTOR_SUM
        LBL_BIAS_SUM

    ctypedef struct Layout "lbl_layout":
        int width, stride, tile
        float per_component
        const char** prefetch
        const char** prefetch_end
        const char** prefetch_limit
        bint claims_rows

    ctypedef struct Rule "lbl_rule":
        float rate, bias_rate
        bint adagrad

    ctypedef struct Matrix "lbl_matrix":
        float* shared
        float* local
        uint32_t n_local

    ctypedef struct Window "lbl_window":
        int left, right
        const float* far
        const float* before
        const float* after

    ctypedef struct Group "lbl_group":
        int n, n_noise
        float** predictions
        float** d_predictions
        float** own
        float** noise
        float* noise_weights
        float** spare
        float* weights
        float* factors

    ctypedef struct Tap "lbl_tap":
        int offset, prediction
        float weight

    ctypedef struct Band "lbl_band":
        int n, n_taps, n_predictions, start, stop
        const Tap* taps
        float** targets
        float** positions
        float* predictions
        float* d_predictions
        bint keeps_d_predictions
        float** d_centres
        float** d_targets
        float* d_biases
        float* weights
        float* factors
        float* dots

    ctypedef struct Kernels "lbl_kernels":
        const char* name
        int lanes
        void find_rows(Layout*, const Matrix*, float**, const uint32_t*, int) noexcept nogil
        void send_for_rows(Layout*, const Matrix*, const uint32_t*, int) noexcept nogil
        void slide(Layout*, const Window*, float*, float**, int, const float*) noexcept nogil
        void multiply(Layout*, float*, float**, int, float**, int) noexcept nogil
        void add_products(Layout*, float*, const float*, float**, float**, int) noexcept nogil
        void add_rows(Layout*, float*, const float*, float**, const float*, int) noexcept nogil
        void scale(Layout*, float*, float) noexcept nogil
        float step_group(Layout*, const Rule*, const Group*) noexcept nogil
        float observe(Layout*, const Band*) noexcept nogil
        void step_rows(Layout*, const Rule*, float**, float**, const float*, int) noexcept nogil
        void step_weights(Layout*, float*, float*, const float*, float, float) noexcept nogil
        void merge(Layout*, float*, const float*, const float*, const float*, int) noexcept nogil
        void sum_bytes(int16_t*, const int8_t**, int, size_t) noexcept nogil
        void add_window(
            float*, const int16_t*, const int16_t*, const int16_t*, const int8_t*, int16_t,
            float, size_t
        ) noexcept nogil
        void add_pair(float*, const int8_t*, const int8_t*, float, size_t) noexcept nogil

    const Kernels* lbl_supported_kernels(int)
    bint lbl_can_claim_rows()


cdef const Kernels* kernels_for(str instruction_set) except NULL


@cython.final
cdef class Workspace(Arena):
    cdef const Kernels* kernels
    cdef Layout layout
    cdef float* zero_row
    cdef float* ones_row
    cdef const char** _pieces

    cdef float* rows(self, int count) except NULL
    cdef float** row_pointers(self, int count) except NULL
    cdef float** listed_rows(self, int count) except NULL
    cdef float* numbers(self, int count) except NULL

    cdef inline void start_prefetching(self) noexcept nogil:
        self.layout.prefetch = self.layout.prefetch_end = self._pieces
