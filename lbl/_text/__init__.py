"""From a file's bytes to records of UTF-8, with one module for each format."""
