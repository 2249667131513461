"""Analogies, word similarity and sentence completion."""
