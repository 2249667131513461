"""What a trained model gives out, and the queries on it."""
