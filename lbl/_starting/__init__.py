"""The ways a run begins: afresh, from a checkpoint, or from an earlier model."""
