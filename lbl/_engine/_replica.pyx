"""One thread's view of a shared matrix, with its own copy of the rows that all threads write.

Those rows are private from `load` to `merge`, and the rest are written Hogwild.
"""

cimport cython
from libc.string cimport memcpy


cdef class Replica:
    def __init__(self, Workspace space, matrix, int count):
        self.space = space
        self.shared = <float*>space.borrow(matrix, "float32")
        self.stride = space.layout.stride
        self.count = min(count, len(matrix))
        self.local = space.rows(self.count)
        self.base = space.rows(self.count)


@cython.final
cdef class FirstRows(Replica):
    cdef void load(self) noexcept nogil:
        memcpy(self.base, self.shared, self.count * self.stride * sizeof(float))
        memcpy(self.local, self.base, self.count * self.stride * sizeof(float))

    cdef void merge(self) noexcept nogil:
        self.space.kernels.merge(
            &self.space.layout, self.shared, self.local, self.base, self.space.ones_row, self.count)


@cython.final
cdef class ChosenRows(Replica):
    def __init__(self, Workspace space, matrix, int most):
        super().__init__(space, matrix, most)
        self.indices = <int64_t*>space.zeros(most, sizeof(int64_t))
        self.count = 0

    cdef void load(self, int64_t index) noexcept nogil:
        cdef int64_t at = self.count * self.stride
        if self.row(index) == self.shared + index * self.stride:
            memcpy(self.base + at, self.shared + index * self.stride, self.stride * sizeof(float))
            memcpy(self.local + at, self.base + at, self.stride * sizeof(float))
            self.indices[self.count] = index
            self.count += 1

    cdef void merge(self) noexcept nogil:
        cdef int i
        for i in range(self.count):
            self.space.kernels.merge(
                &self.space.layout, self.shared + self.indices[i] * self.stride,
                self.local + i * self.stride, self.base + i * self.stride, self.space.ones_row, 1)
        self.count = 0

    cdef float* row(self, int64_t index) noexcept nogil:
        cdef int i
        for i in range(self.count):
            if self.indices[i] == index:
                return self.local + i * self.stride
        return self.shared + index * self.stride
