"""What a token stream holds besides word ids."""

cdef extern from *:
    """
    #define LBL_DROPPED 0xFFFFFFFDu
    #define LBL_END_RECORD 0xFFFFFFFEu
    #define LBL_END_DOCUMENT 0xFFFFFFFFu
    """
    const unsigned int DROPPED "LBL_DROPPED"  # in a map of ids, a token that is no word
    const unsigned int END_RECORD "LBL_END_RECORD"  # no window crosses it
    const unsigned int END_DOCUMENT "LBL_END_DOCUMENT"  # also ends the record
