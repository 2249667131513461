"""The steps from a corpus to a model. `training.py` has their order."""
