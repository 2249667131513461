"""The few facts about a zip archive's bytes that are needed beside `zipfile`."""

MEMBER_MAGIC = b"PK\x03\x04"  # begins each member's header
NAME_IN_MEMBER_AT = 30  # bytes into that header

END_MAGIC = b"PK\x05\x06"  # begins the end record, which only the archive's comment follows
END_RECORD_SIZE = 22  # bytes, of which the last few give the comment's length
COMMENT_LENGTH_SIZE = 2  # bytes
