"""The constants of _sentinels.pxd, for Python."""

globals().update(DROPPED=DROPPED, END_RECORD=END_RECORD, END_DOCUMENT=END_DOCUMENT)
