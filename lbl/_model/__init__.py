"""`Model`, the public face of `lbl._trained`, and the queries that need a whole model."""
