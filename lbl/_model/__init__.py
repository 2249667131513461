"""A trained model, its queries and its files."""
