"""From a cache of token ids to trained parameters."""
