"""What can be wrong with one record."""


class Broken(Exception):
    """A record cannot be read. Whoever knows its place reports it."""


class WrongType(Broken):
    """A field holds something other than text. In memory, that is a mistake of the program."""
