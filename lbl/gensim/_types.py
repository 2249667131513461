"""Names for what gensim's programs pass in. gensim has no types."""

from typing import Any

Arguments = dict[str, Any]  # of a call, by name
Sentences = Any  # an iterable of token lists or of TaggedDocuments, or gensim's reader of files
File = Any  # a name, or an open file
