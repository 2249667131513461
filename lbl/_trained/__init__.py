"""What training has made, and the file that holds it."""
