"""One quick look at a line of tokens."""

from libc.stdint cimport uint8_t
from libc.string cimport memcpy


def survey(bytes line, Py_ssize_t longest):
    """Returns how many tokens a line of UTF-8 has, and those of them that are not ASCII, with
    spaces between. The count is -1 unless single spaces stand between the tokens, and none has a
    control character or more than `longest` bytes."""
    cdef const uint8_t* text = line
    cdef Py_ssize_t size = len(line), at, start = 0, count = 0, used = 0
    cdef uint8_t bits = 0, byte
    cdef bint is_odd = False
    wide = bytearray(size + 1)
    cdef char* out = wide
    for at in range(size + 1 if size else 0):
        byte = text[at] if at < size else 32
        if byte != 32:
            bits |= byte
            is_odd |= (byte < 32) | (byte == 127)
            continue
        is_odd |= (at == start) | (at - start > longest)
        if bits > 127:
            memcpy(out + used, text + start, at - start)
            used += at - start + 1
            out[used - 1] = 32
        start = at + 1
        count += 1
        bits = 0
    return -1 if is_odd else count, out[:used]
