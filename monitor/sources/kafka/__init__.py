"""Kafka: reading a stream as one member of a consumer group, and publishing to it."""
