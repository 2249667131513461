"""From UTF-8 to counted tokens: the tokenizer, the scanner and the table of tokens."""
