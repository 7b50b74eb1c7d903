# goflow2 2.x with -format=bin, after a labeller has added the field `label`. See docs/formats.md.
streams:
  - name: goflow2
    kafka:
      bootstrap_servers: [127.0.0.1:9092]
      topics: [flows-labelled]
    format:
      type: protobuf
      schema: flow.proto          # goflow2's pb/flow.proto, with `string label = 1000;` added
      message: flowpb.FlowMessage
      length_prefixed: true       # false for goflow2 1.x with -format=pb
    entity: src_addr
