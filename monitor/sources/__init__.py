"""Where records come from: Kafka, files and the generator. Each yields chunks."""
