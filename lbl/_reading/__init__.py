"""From sources of text to a cache of token ids."""
