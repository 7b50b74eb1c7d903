# The Kafka output of akvorado's outlet, after a labeller has added the field `Label`.
# See docs/formats.md.
streams:
  - name: akvorado
    kafka:
      bootstrap_servers: [127.0.0.1:9092]
      topics: [flows-labelled]
    format:
      type: protobuf
      schema: schema.proto        # as the outlet serves it, with `string Label = 1000;` added
    entity: SrcAddr
