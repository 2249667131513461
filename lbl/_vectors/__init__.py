"""`Vectors`, the public face of `lbl._serving`."""
