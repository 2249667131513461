"""Memory for `nogil` code, kept alive for as long as its owner."""

import numpy as np

cdef extern from * nogil:
    """
    #include <stdlib.h>
    #ifdef __GLIBC__
    #include <malloc.h>
    #else
    #define malloc_trim(keep) 0
    #endif
    """
    int malloc_trim(size_t keep)


def return_freed_memory():
    """glibc keeps what each thread has freed, where a matrix that is mapped cannot use it."""
    with nogil:
        malloc_trim(0)


cdef class Arena:
    def __cinit__(self):
        self._kept = []

    cdef void* zeros(self, int64_t count, size_t item_size) except NULL:
        """Zeroed memory that shares no cache line with any other. numpy asks for huge pages for
        large arrays, and only gets them from a huge page's boundary on."""
        cdef size_t size = count * item_size, boundary = 2 << 20 if size >= 2 << 20 else 64
        memory = np.zeros(size + 2 * boundary, np.uint8)
        return <void*>((<size_t>self.borrow(memory, "uint8") + boundary - 1) & ~(boundary - 1))

    cdef void* borrow(self, object array, str dtype) except NULL:
        """The address of an array's own numbers."""
        if array.dtype != dtype or not array.flags.c_contiguous:
            raise TypeError(f"expected a contiguous {dtype} array")
        self._kept.append(array)
        return <void*><size_t>array.ctypes.data
