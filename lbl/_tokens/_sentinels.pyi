"""What a stream of tokens holds besides the ids of words."""

DROPPED: int  # in a map of ids, a token that is no word
END_RECORD: int  # no window crosses this
END_DOCUMENT: int  # also ends the record
