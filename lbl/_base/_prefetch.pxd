"""Asks for a cache line that will soon be read."""

cdef extern from * nogil:
    """
    /* GCC deletes the call of a function that does nothing but __builtin_prefetch. */
    #define lbl_prefetch(address) do { __builtin_prefetch(address); __asm__ volatile(""); } while (0)
    """
    void prefetch "lbl_prefetch"(const void*)
