"""Better vectors from spelling, fitted after training. docs/design.md has the mathematics."""
