"""Bytes in and out: sources, compression, archives and safe output."""
