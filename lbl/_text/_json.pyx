"""Finds the wanted strings in JSON Lines, without the GIL.

It checks each line's whole syntax. A line is *odd* unless it is an object whose wanted fields are
all strings or integers. Python's `json` decodes those, or says what is wrong with them.
"""

cimport cython
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memchr, memcmp, memcpy

from lbl._text._cells cimport CELL_END, CR, LF, Cells, Column, after_line_end, copy_until, line_end

cdef enum:
    QUOTE = 34
    BACKSLASH = 92
    ODD_AT_ONCE = 512  # lines, for each time that the GIL is taken
    DEEPEST = 100  # levels; Python judges more
    LONGEST_NUMBER = 100  # likewise

cdef uint8_t UNESCAPED[256]
for escape, meant in zip(b'"\\/bfnrt', b'"\\/\b\f\n\r\t'):
    UNESCAPED[escape] = meant
cdef int HEXADECIMAL[256]
for byte in range(256):
    HEXADECIMAL[byte] = int(chr(byte), 16) if byte in b"0123456789abcdefABCDEF" else -1


cdef struct Key:
    const uint8_t* text
    int64_t size


cdef struct Odd:
    int64_t rows_before, line, start, stop


cdef list listed(const Odd* lines, int64_t count):
    return [(lines[i].rows_before, lines[i].line, lines[i].start, lines[i].stop) for i in range(count)]


cdef struct Cursor:
    const uint8_t* at
    const uint8_t* end
    uint8_t* scratch


cdef inline uint8_t peek(Cursor* text) noexcept nogil:
    """Passes over spaces, and returns the next byte, or LF at the end."""
    while text.at < text.end and (text.at[0] == 32 or text.at[0] == 9):
        text.at += 1
    return text.at[0] if text.at < text.end else LF


cdef inline bint takes(Cursor* text, uint8_t wanted) noexcept nogil:
    cdef bint is_there = peek(text) == wanted
    text.at += is_there
    return is_there


cdef inline int code_unit(const uint8_t* at, const uint8_t* end) noexcept nogil:
    """Of the escape \\uXXXX here. It is below zero for anything else."""
    if end - at < 6 or at[0] != BACKSLASH or at[1] != b"u":
        return -1
    if (HEXADECIMAL[at[2]] | HEXADECIMAL[at[3]] | HEXADECIMAL[at[4]] | HEXADECIMAL[at[5]]) < 0:
        return -1
    return (HEXADECIMAL[at[2]] << 12 | HEXADECIMAL[at[3]] << 8 | HEXADECIMAL[at[4]] << 4
            | HEXADECIMAL[at[5]])


cdef inline uint8_t* put_character(uint8_t* out, uint32_t code) noexcept nogil:
    cdef int i, more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000)
    out[0] = (0xFF00 >> (more + 1) & 0xFF) | code >> 6 * more if more else code
    for i in range(1, more + 1):
        out[i] = 0x80 | (code >> 6 * (more - i) & 0x3F)
    return out + more + 1


cdef inline uint8_t* string(Cursor* text, uint8_t* out) noexcept nogil:
    """Decodes a string from after its opening quote. Returns the end of the copy, or NULL."""
    cdef const uint8_t* at = text.at
    cdef const uint8_t* end = text.end
    cdef int64_t length
    cdef int code, low
    while True:
        length = copy_until(out, at, end - at, QUOTE, BACKSLASH)
        out += length
        at += length
        if at < end and at[0] == QUOTE:
            text.at = at + 1
            return out
        if end - at < 2 or at[0] != BACKSLASH:
            return NULL
        if UNESCAPED[at[1]]:
            out[0] = UNESCAPED[at[1]]
            out += 1
            at += 2
            continue
        code = code_unit(at, end)
        if code < 0 or 0xDC00 <= code < 0xE000:
            return NULL
        at += 6
        if 0xD800 <= code < 0xDC00:
            low = code_unit(at, end)
            if not 0xDC00 <= low < 0xE000:
                return NULL
            code = 0x10000 + ((code - 0xD800) << 10) + (low - 0xDC00)
            at += 6
        out = put_character(out, code)


cdef inline bint digits(Cursor* text) noexcept nogil:
    cdef const uint8_t* start = text.at
    cdef const uint8_t* at = start
    while at < text.end and 48 <= at[0] <= 57:
        at += 1
    text.at = at
    return start < text.at <= start + <int>LONGEST_NUMBER


cdef inline bint follows(Cursor* text, uint8_t one, uint8_t other) noexcept nogil:
    cdef bint is_there = text.at < text.end and (text.at[0] == one or text.at[0] == other)
    text.at += is_there
    return is_there


cdef inline bint integer(Cursor* text) noexcept nogil:
    follows(text, b"-", b"-")
    return follows(text, b"0", b"0") or digits(text)


cdef inline bint word(Cursor* text, const char* spelling, int64_t size) noexcept nogil:
    cdef bint is_there = text.end - text.at >= size and not memcmp(text.at, spelling, size)
    text.at += size * is_there
    return is_there


cdef bint any_value(Cursor* text, int depth) noexcept nogil:
    """Passes over a value, and returns whether it is sound."""
    cdef uint8_t first = peek(text), closing = first + 2  # as in ASCII for both kinds of bracket
    cdef const uint8_t* exponent
    if takes(text, QUOTE):
        return string(text, text.scratch) != NULL
    if first == b"[" or first == b"{":
        text.at += 1
        if takes(text, closing):
            return True
        while depth < DEEPEST:
            if first == b"{" and not (
                    takes(text, QUOTE) and string(text, text.scratch) and takes(text, b":")):
                return False
            if not any_value(text, depth + 1):
                return False
            if not takes(text, b","):
                return takes(text, closing)
        return False
    if first > 57:
        return (word(text, "null", 4) or word(text, "true", 4) or word(text, "false", 5)
                or word(text, "NaN", 3))
    if not integer(text) or (follows(text, b".", b".") and not digits(text)):
        return False
    if not follows(text, b"e", b"E"):
        return True
    follows(text, b"+", b"-")
    exponent = text.at
    return digits(text) and text.at - exponent <= 3


cdef inline bint is_plain_value(Cursor* text) noexcept nogil:
    """Passes over a string or an integer, as most values are."""
    if takes(text, QUOTE):
        return string(text, text.scratch) != NULL
    return integer(text) and peek(text) in (b",", b"}")


cdef inline uint8_t* wanted_value(Cursor* text, uint8_t* out) noexcept nogil:
    """Copies a string, or an integer's digits. Returns the end of the copy, or NULL."""
    if takes(text, QUOTE):
        return string(text, out)
    cdef const uint8_t* start = text.at
    if not integer(text) or (start[0] == b"-" and start[1] == b"0"):
        return NULL
    memcpy(out, start, text.at - start)
    return out + (text.at - start)


cdef inline bint is_key(const uint8_t* key, int64_t size, const Key* other) noexcept nogil:
    cdef int64_t at
    if size != other.size:
        return False
    for at in range(size):
        if key[at] != other.text[at]:
            return False
    return True


@cython.final
cdef class ObjectSplitter:
    """Keeps the values of `fields`. With `keys`, a line that has not just those is odd."""

    cdef list _spellings
    cdef Key* fields
    cdef Key* keys
    cdef int n_fields, n_keys

    def __cinit__(self, list fields, list keys):
        self._spellings = [key.encode(errors="surrogatepass") for key in fields + keys]
        self.n_fields, self.n_keys = len(fields), len(keys)
        self.fields = <Key*>calloc(len(self._spellings) + 1, sizeof(Key))
        if not self.fields:
            raise MemoryError
        self.keys = self.fields + self.n_fields
        for number, spelling in enumerate(self._spellings):
            self.fields[number] = Key(<bytes>spelling, len(spelling))

    def __dealloc__(self):
        free(self.fields)

    cdef inline bint _object(self, Cursor* given, Cells cells) noexcept nogil:
        """Writes the wanted cells of one line, and returns whether it is a usual one."""
        cdef Cursor own = given[0]  # which stays in registers
        cdef Cursor* text = &own
        cdef Cursor other
        cdef const uint8_t* value
        cdef uint8_t* key = cells.unwanted
        cdef uint8_t* out
        cdef Column* column
        cdef int64_t size, number = cells.n_rows
        cdef int place, n_keys = 0, found = 0
        cdef bint is_wanted, has_url = False
        if not takes(text, b"{"):
            return False
        while True:
            out = string(text, key) if takes(text, QUOTE) else NULL
            if not out or not takes(text, b":"):
                return False
            size = out - key
            if self.n_keys and (n_keys == self.n_keys or not is_key(key, size, self.keys + n_keys)):
                return False
            n_keys += 1
            has_url |= size == 3 and not memcmp(key, b"url", 3)
            value, is_wanted = text.at, False
            for place in range(self.n_fields):
                if is_key(key, size, self.fields + place):
                    column = cells.columns + place
                    text.at, is_wanted = value, True
                    out = wanted_value(text, column.data + column.starts[number])
                    if not out:
                        return False
                    out[0] = CELL_END
                    column.starts[number + 1] = out + 1 - column.data
                    found |= 1 << place
            if not is_wanted and not is_plain_value(text):
                other = Cursor(value, own.end, own.scratch)
                if not any_value(&other, 0):
                    return False
                own.at = other.at
            if not takes(text, b","):
                break
        if not takes(text, b"}") or found != (1 << self.n_fields) - 1 or n_keys < self.n_keys:
            return False
        if peek(text) not in (LF, CR):
            return False
        given.at = own.at
        return not (has_url and has_entity(cells))

    def split(self, const uint8_t[::1] data, int64_t line):
        """Takes whole lines, of which the first has this number. Returns the cells of the usual
        ones, each odd one as (usual rows before it, line, start, stop), and the next line."""
        cdef int64_t at = 0, stop, size = data.shape[0], n_odd = 0
        cdef Odd newest[ODD_AT_ONCE]
        cdef Cells cells = Cells(self.n_fields, size)
        cdef const uint8_t* start = &data[0]
        cdef Cursor text = Cursor(start, start + size, cells.unwanted)
        odd = []
        with nogil:
            while at < size:
                cells.make_room()
                text.at = start + at
                if peek(&text) in (LF, CR):
                    stop = text.at - start
                elif self.n_fields and self._object(&text, cells):
                    stop = text.at - start
                    cells.lines[cells.n_rows] = line
                    cells.n_rows += 1
                else:
                    stop = line_end(start, at, size)
                    if n_odd == ODD_AT_ONCE:
                        with gil:
                            odd += listed(newest, n_odd)
                        n_odd = 0
                    newest[n_odd] = Odd(cells.n_rows, line, at, stop)
                    n_odd += 1
                at = after_line_end(start, stop, size)
                line += 1
        return cells, odd + listed(newest, n_odd), line


cdef bint has_entity(Cells cells) noexcept nogil:
    """Whether the newest row may have one of HTML's, as WikiExtractor leaves them."""
    cdef int place
    cdef int64_t* starts
    cdef const uint8_t* at
    cdef const uint8_t* end
    for place in range(cells.n_columns):
        starts = cells.columns[place].starts + cells.n_rows
        at, end = cells.columns[place].data + starts[0], cells.columns[place].data + starts[1]
        at = <const uint8_t*>memchr(at, b"&", end - at)
        while at:
            if at[1] in (b"a", b"l", b"g", b"q") and memchr(at, b";", min(end - at, 6)):
                return True
            at = <const uint8_t*>memchr(at + 1, b"&", end - at - 1)
    return False
