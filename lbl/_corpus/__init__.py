"""From sources to a tokenized corpus, its vocabulary, and the word ids to train on.

Start with `reader.py`, which names the stages in order.
"""
