"""A partition whose messages wait until they are due."""

import numpy as np

from monitor.sources.kafka.batches import Messages
from monitor.sources.kafka.partition import GRACE
from monitor.sources.kafka.timed import Interval, TimedPartition


def holding(times, probes):
    """`probes` are the partition's end at some moments."""
    partition = TimedPartition("flows:0", 0, *probes[0])
    for end, moment in probes[1:]:
        partition.probe(end, moment)
    partition.receive([], len(times))
    offsets, spans = np.arange(len(times)), np.zeros((4, len(times)), int)
    partition.hold(Messages(offsets, np.array(times, float), b"", spans))
    return partition


def test_nothing_is_delivered_early_and_the_position_stays_before_what_waits():
    partition = holding([10, 20, 30, 400, 500], [(5, 1000)])
    partition.due = Interval(0, 100)
    assert partition.release(np.inf).times.tolist() == [10, 20, 30]
    assert (partition.position, partition.reached, partition.waits) == (3, 400 - GRACE, True)


def test_a_flow_from_before_the_held_labels_waits_for_them_to_be_read_again():
    partition = holding([10, 20], [(2, 1000)])
    partition.due = Interval(15, 100)
    assert not partition.release(np.inf)


def test_a_wrong_clock_gives_way_to_the_time_of_arrival():
    probes = [(0, 1000), (2, 1001), (2, 1050), (5, 1051)]
    partition = holding([1000.5, 9e9, 700, -1, 1050.7], probes)
    assert partition.held.times.tolist() == [1000.5, 1000.5, 1050, 1050, 1050.7]
