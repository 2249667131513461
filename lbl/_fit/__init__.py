"""The steps from a corpus to a model on one machine."""
