"""From sources to a prepared corpus, its vocabulary, and the word ids to train on."""
