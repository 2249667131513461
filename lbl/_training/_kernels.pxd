cdef extern from "kernels.h" nogil:
    enum:
        LBL_SLACK

    ctypedef struct Layout "lbl_layout":
        int dim, width, stride
        const char** prefetch
        const char** prefetch_end

    ctypedef struct Rule "lbl_rule":
        float rate, bias_rate
        bint adagrad

    ctypedef struct Kernels "lbl_kernels":
        const char* name
        int lanes
        void convolve(Layout*, float*, float**, const float*, int, int, const float*) noexcept nogil
        void convolve_back(
            Layout*, const float*, float**, const float*, int, int, float*, float*, float*) noexcept nogil
        void multiply(
            Layout*, float*, float**, const int*, const float*, const int*, int) noexcept nogil
        void multiply_back(
            Layout*, const float*, float**, const int*, const float*, const int*, int, float*,
            float*) noexcept nogil
        void scale(Layout*, float*, float) noexcept nogil
        void score_observed(
            Layout*, float*, const float*, const int*, float**, const int*, int) noexcept nogil
        void score_noise(
            Layout*, float*, float*, const float*, const float*, int, int, float**, int) noexcept nogil
        float logistic(float*, const float*, int) noexcept nogil
        void noise_back(Layout*, float*, const float*, int, int, float**, int) noexcept nogil
        void observed_back(
            Layout*, const float*, const float*, const int*, float**, const int*, int, float*,
            float*, float*) noexcept nogil
        void update_noise(
            Layout*, const Rule*, const float*, const float*, int, int, float**, int, float*) noexcept nogil
        void update(Layout*, const Rule*, float**, float*, float*, int) noexcept nogil
        void update_weights(Layout*, float*, float*, const float*, float, int) noexcept nogil
        void merge(Layout*, float*, const float*, const float*, const float*, int) noexcept nogil

    const Kernels* lbl_supported_kernels(int)


from lbl._arena cimport Arena


cimport cython


@cython.final
cdef class Workspace(Arena):
    cdef const Kernels* kernels
    cdef Layout layout
    cdef float* zero_row
    cdef float* ones_row
    cdef const char** _lines

    cdef float* rows(self, int count) except NULL
    cdef float** row_pointers(self, int count) except NULL
    cdef void start_prefetching(self) noexcept nogil
    cdef void prefetch(self, const float* row) noexcept nogil
