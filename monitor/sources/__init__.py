"""Where records come from: Kafka, files and data frames. Each yields chunks."""
