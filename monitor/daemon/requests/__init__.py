"""What `labelmon accept` and `labelmon review` do to a stream."""
