"""Reading text that trained vectors are asked about, and its documents' features."""
