from libc.stdint cimport int64_t


cdef class Arena:
    cdef list _kept

    cdef void* zeros(self, int64_t count, size_t item_size) except NULL
    cdef void* borrow(self, object array, str dtype) except NULL
