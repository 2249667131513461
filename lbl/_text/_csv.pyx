"""Splits CSV and TSV into cells, without the GIL.

Spaces before a field are passed over. A quoted field may span lines, and ends at its closing quote.
"""

cimport cython
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy, strncasecmp

from lbl._text._cells cimport CELL_END, CR, LF, Cells, after_line_end, copy_until, line_end

import numpy as np

cdef enum:
    TAB = 9
    SPACE = 32
    QUOTE = 34
    BACKSLASH = 92


cpdef enum Reading:
    DOUBLED  # a quote within a field is written twice
    BACKSLASHED  # or after a backslash, as Spark writes it
    UNQUOTED  # there are no quoted fields
    VERBATIM  # nor are spaces passed over
    UNCLOSED  # no reading fits, since a quote never closes or a field goes on after it
    AMBIGUOUS  # a quoted field may span two lines, or each may be a row


cdef struct Row:
    int64_t stop  # the place after its last line's end
    int64_t n_fields, n_lines
    bint is_broken
    bint is_cut  # the text ended within a quoted field
    bint has_text  # surely, in some field
    bint has_name  # in some field
    bint has_excess  # perhaps, past the table's width


cdef inline bint is_blank(const uint8_t* cell, int64_t size) noexcept nogil:
    """Whether it may be nothing but white space. No such character begins with another byte."""
    cdef int64_t at = 0
    while at < size:
        if cell[at] <= SPACE:
            at += 1
        elif cell[at] == 0xC2:
            at += 2
        elif 0xE1 <= cell[at] <= 0xE3 and cell[at + 1] in (0x80, 0x81, 0x9A) and (
                cell[at] != 0xE3 or cell[at + 1] == 0x80):
            at += 3
        else:
            return False
    return True


@cython.final
cdef class RowSplitter:
    """For one table. `wanted` are the numbers of the columns to keep. A row is *odd* if it is
    broken, blank, too short or too long, or if some cell is one of `names`, but for spaces around it
    and the case of ASCII letters."""

    cdef uint8_t mark
    cdef bint may_be_quoted, is_surely_quoted
    cdef int64_t width, least_width
    cdef int[::1] places  # of each field among the wanted, or -1
    cdef int[::1] twins  # for each wanted column, the first that is the same field
    cdef const uint8_t[::1] names  # in lower case, each after its length
    cdef bint begins_name[256]
    cdef const uint8_t* text
    cdef int64_t size
    cdef Cells cells

    def __init__(self, bytes mark, quotes, int64_t width, list wanted, names=()):
        self.mark = mark[0]
        self.may_be_quoted = quotes is not False
        self.is_surely_quoted = quotes is True
        self.width = width
        self.least_width = max(wanted) + 1
        self.places = np.full(max(width, self.least_width), -1, np.intc)
        self.twins = np.array([wanted.index(field) for field in wanted], np.intc)
        for place in range(len(wanted)):
            self.places[wanted[place]] = self.twins[place]
        names = {name.lower() for name in names if len(name) < 256}
        self.names = b"".join([bytes([len(name)]) + name for name in names])
        for name in names:
            self.begins_name[name[0]] = self.begins_name[name.upper()[0]] = True

    cdef inline uint8_t* _quoted(
        self, uint8_t* out, int64_t* place, Reading reading, Row* row
    ) noexcept nogil:
        """Copies a field from after its opening quote, and leaves `place` after its closing one."""
        cdef const uint8_t* text = self.text
        cdef int64_t at = place[0], size = self.size, length
        cdef uint8_t escape = BACKSLASH if reading == BACKSLASHED else QUOTE
        while True:
            length = copy_until(out, text + at, size - at, QUOTE, escape)
            out += length
            at += length
            if at == size:
                row.is_broken = row.is_cut = True
                break
            if text[at] == LF or text[at] == CR:
                row.n_lines += text[at] == CR or text[at - 1] != CR
            elif at + 1 < size and (text[at + 1] == QUOTE or text[at + 1] == text[at]):
                at += 1
            elif text[at] == QUOTE:
                at += 1
                break
            out[0] = text[at]
            out += 1
            at += 1
        place[0] = at
        return out

    cdef inline uint8_t* _unquoted(self, uint8_t* out, int64_t* place, Reading reading) noexcept nogil:
        cdef const uint8_t* text = self.text
        cdef int64_t at = place[0], size = self.size, length
        cdef uint8_t escape = BACKSLASH if reading == BACKSLASHED else self.mark
        while True:
            length = copy_until(out, text + at, size - at, self.mark, escape)
            out += length
            at += length
            if at == size or text[at] != BACKSLASH or self.mark == BACKSLASH:
                break
            at += at + 1 < size and (text[at + 1] == QUOTE or text[at + 1] == BACKSLASH)
            out[0] = text[at]
            out += 1
            at += 1
        place[0] = at
        return out

    cdef inline uint8_t* _field(self, uint8_t* out, int64_t* at, Reading reading, Row* row) noexcept nogil:
        """Copies the field at this place to `out`, moves the place on, and returns the copy's end."""
        while reading != VERBATIM and at[0] < self.size and self.text[at[0]] == SPACE:
            at[0] += 1
        if reading <= BACKSLASHED and at[0] < self.size and self.text[at[0]] == QUOTE:
            at[0] += 1
            return self._quoted(out, at, reading, row)
        return self._unquoted(out, at, reading)

    cdef Row _row(self, int64_t at, Reading reading) noexcept nogil:
        """Writes the wanted cells of the row that begins here, after those of the last."""
        cdef const uint8_t* text = self.text
        cdef int64_t size = self.size, number = self.cells.n_rows
        cdef Row row = Row(0, 0, 1, False, False, False, False, False)
        cdef uint8_t* start
        cdef uint8_t* out
        cdef int place
        while True:
            place = self.places[row.n_fields] if row.n_fields < self.places.shape[0] else -1
            start = self.cells.unwanted
            if place >= 0:
                start = self.cells.columns[place].data + self.cells.columns[place].starts[number]
            out = self._field(start, &at, reading, &row)
            out[0] = CELL_END
            if place >= 0:
                self.cells.columns[place].starts[number + 1] = out + 1 - self.cells.columns[place].data
            row.has_text = row.has_text or not is_blank(start, out - start)
            row.has_excess |= row.n_fields >= self.width and out > start
            row.has_name = row.has_name or (
                self.begins_name[start[0]] and self._is_name(start, out - start))
            row.n_fields += 1
            if at == size or text[at] != self.mark:
                break
            at += 1
        row.is_broken |= at < size and text[at] != LF and text[at] != CR
        row.stop = after_line_end(text, at, size)
        return row

    cdef bint _has_all_tabs(self, int64_t* place) noexcept nogil:
        """Whether this line of TSV has just the table's fields. `place` moves on to the next."""
        cdef int64_t at, tabs = 0, stop = line_end(self.text, place[0], self.size)
        for at in range(place[0], stop):
            tabs += self.text[at] == TAB
        place[0] = after_line_end(self.text, stop, self.size)
        return tabs == self.width - 1

    cdef bint _all_lines_are_rows(self, int64_t at, int64_t stop) noexcept nogil:
        cdef int64_t start
        while at < stop:
            start = at
            if not self._has_all_tabs(&at) and not is_blank(self.text + start, at - start):
                return False
        return True

    cdef int _reading(self, int64_t at, bint is_last) noexcept nogil:
        """Chooses how to read a row that the usual reading does not suit. -1 asks for more text."""
        # Many writers of TSV never quote, and their text can start with a quotation mark.
        cdef int64_t second = at
        cdef bint is_whole = self.mark == TAB and self._has_all_tabs(&second)
        cdef bint has_next = second < self.size
        cdef bint are_whole = is_whole and (not has_next or self._has_all_tabs(&second))
        cdef int readable = UNCLOSED, reading
        cdef Row row
        if not self.may_be_quoted:
            return UNQUOTED
        for reading in range(<int>BACKSLASHED + 1):
            row = self._row(at, <Reading>reading)
            if row.is_cut and not is_last and not (are_whole and has_next):
                return -1
            if row.is_broken or row.n_fields != self.width:
                readable = readable if row.is_broken else min(readable, reading)
            elif row.n_lines == 1 or not are_whole or self.is_surely_quoted:
                return reading
            elif row.n_lines == 2:
                return AMBIGUOUS
            else:  # no text has just so many tabs on each of its lines
                return <int>VERBATIM if self._all_lines_are_rows(at, row.stop) else reading
        return <int>VERBATIM if is_whole else readable

    cdef bint _is_name(self, const uint8_t* cell, int64_t size) noexcept nogil:
        cdef int64_t at = 0
        while size and cell[size - 1] == SPACE:
            size -= 1
        while at < self.names.shape[0]:
            if self.names[at] == size and not strncasecmp(
                    <const char*>cell, <const char*>&self.names[at + 1], size):
                return True
            at += self.names[at] + 1
        return False

    cdef void _keep_row(self, int64_t line) noexcept nogil:
        cdef int64_t number = self.cells.n_rows
        cdef int64_t* starts
        cdef int place
        for place in range(self.cells.n_columns):
            if self.twins[place] != place:
                starts = self.cells.columns[self.twins[place]].starts + number
                memcpy(self.cells.columns[place].data + starts[0],
                       self.cells.columns[self.twins[place]].data + starts[0], starts[1] - starts[0])
                self.cells.columns[place].starts[number + 1] = starts[1]
        self.cells.lines[number] = line
        self.cells.n_rows += 1

    def split(self, const uint8_t[::1] data, int64_t line, bint is_last):
        """Takes whole lines, of which the first has this number. Returns the cells of the usual
        rows; each odd one as (usual rows before it, line, start, stop, reading); and the place and
        line of a row that needs more text, or of the end."""
        self.text, self.size = &data[0], data.shape[0]
        self.cells = Cells(self.twins.shape[0], self.size)
        cdef int64_t at = 0
        cdef int reading
        cdef Row row
        odd = []
        with nogil:
            while at < self.size:
                if self.text[at] == LF or self.text[at] == CR:
                    at = after_line_end(self.text, at, self.size)
                    line += 1
                    continue
                self.cells.make_room()
                reading = DOUBLED if self.may_be_quoted else UNQUOTED
                row = self._row(at, <Reading>reading)
                if row.is_broken or row.n_fields != self.width or (row.n_lines > 1 and self.mark == TAB):
                    reading = self._reading(at, is_last)
                    if reading < 0:
                        break
                    row = self._row(at, <Reading>min(reading, <int>VERBATIM))
                if (reading >= UNCLOSED or not row.has_text or row.has_excess
                        or row.n_fields < self.least_width or row.has_name):
                    with gil:
                        odd.append((self.cells.n_rows, line, at, row.stop, reading))
                else:
                    self._keep_row(line)
                at = row.stop
                line += row.n_lines
        cells, self.cells = self.cells, None
        return cells, odd, at, line

    def fields(self, const uint8_t[::1] data, Reading reading):
        """Returns all the cells of one row."""
        cdef uint8_t[::1] room = np.empty(data.shape[0] + 32, np.uint8)
        cdef Row row = Row(0, 0, 1, False, False, False, False, False)
        cdef uint8_t* out
        cdef int64_t at = 0
        self.text, self.size = &data[0], data.shape[0]
        found = []
        while True:
            out = self._field(&room[0], &at, reading, &row)
            found.append((<char*>&room[0])[: out - &room[0]].decode())
            if at == self.size or self.text[at] != self.mark:
                return found
            at += 1
