"""From raw rows to labels, times and features. Kafka and files share this one path."""
