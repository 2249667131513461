"""The files that lbl writes, and reads back."""
