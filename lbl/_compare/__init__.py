"""How groups of texts use words differently. docs/design.md has the method."""
