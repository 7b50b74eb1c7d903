"""Kafka messages into rows and back: JSON, protobuf and Avro, with or without a schema registry."""
