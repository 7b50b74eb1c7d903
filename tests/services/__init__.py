"""Real Kafka, Prometheus and Alertmanager on loopback, for tests and benchmarks."""
