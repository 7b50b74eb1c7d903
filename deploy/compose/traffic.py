"""Send the demo's flows, faults included, to Kafka: `python traffic.py HOST:PORT TOPIC`."""

import json
import sys
import time

from kafka import KafkaProducer

from monitor.demo.story import Story

SECONDS_PER_PANE = 15
"""A fault then lasts longer than the half minute that Alertmanager waits before it notifies."""

if __name__ == "__main__":
    _, broker, topic = sys.argv
    producer, story, told = KafkaProducer(bootstrap_servers=broker), Story(), None
    while True:
        phase, flows = story.next_pane(time.time())
        if phase is not told:
            told = phase
            print(phase.narration, flush=True)
        for flow in flows:
            producer.send(topic, json.dumps(flow).encode())
        producer.flush()
        time.sleep(SECONDS_PER_PANE)
