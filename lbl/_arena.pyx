"""Memory for `nogil` code, kept alive for as long as its owner."""

import numpy as np


cdef class Arena:
    def __cinit__(self):
        self._kept = []

    cdef void* zeros(self, int64_t count, size_t item_size) except NULL:
        """Zeroed memory that shares no cache line with any other."""
        memory = np.zeros(count * <int64_t>item_size + 128, np.uint8)
        return <void*>((<size_t>self.borrow(memory, "uint8") + 63) & ~<size_t>63)

    cdef void* borrow(self, object array, str dtype) except NULL:
        """The address of an array's own numbers."""
        if array.dtype != dtype or not array.flags.c_contiguous:
            raise TypeError(f"expected a contiguous {dtype} array")
        self._kept.append(array)
        return <void*><size_t>array.ctypes.data
