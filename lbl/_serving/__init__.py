"""What queries on vectors need. None of it imports the engine or the readers of text."""
