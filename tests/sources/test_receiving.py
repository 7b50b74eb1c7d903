"""What reaches into kafka-python, where a change of the client would not fail by itself."""

import io
from itertools import pairwise
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from kafka import KafkaConsumer, TopicPartition
from kafka.net.connection import KafkaConnection

from monitor.sources.kafka import internals
from tests.services.process import eventually


@given(st.lists(st.binary(max_size=9), max_size=5), st.sets(st.integers(0, 65)))
def test_answers_come_out_whole_wherever_the_bytes_are_cut(answers, cuts):
    parser = SimpleNamespace(_validate_frame_size=abs, _process_response=lambda one: one.read())
    sent, received = b"".join(len(answer).to_bytes(4) + answer for answer in answers), []
    socket = SimpleNamespace()
    receiver = internals._Receiver(socket, parser)
    for start, end in pairwise([0, *sorted(cuts), len(sent)]):
        socket.recv_into = io.BytesIO(sent[start:end]).readinto
        while receiver.recv(4096):
            pass
        received += receiver.answers(b"")
    assert received == answers


@pytest.mark.services
def test_the_client_still_reads_through_it(broker, monkeypatch):
    topic, value, read = broker.create_topic(), bytes(range(256)) * 2000, []
    broker.send(topic, [value])
    recv = internals._Receiver.recv
    monkeypatch.setattr(
        internals._Receiver, "recv", lambda *given: read.append(recv(*given)) or read[-1]
    )
    with KafkaConsumer(bootstrap_servers=broker.address, auto_offset_reset="earliest") as consumer:
        internals.receive_in_large_pieces(consumer)
        consumer.assign([TopicPartition(topic, 0)])
        ((message,),) = eventually(lambda: consumer.poll(timeout_ms=200), 30).values()
    assert message.value == value
    assert any(read)


def test_an_error_inside_the_clients_login_is_told_from_others():
    login = KafkaConnection._sasl_authenticate(None)  # without a connection, it fails at once
    with pytest.raises(AttributeError) as inside:
        login.send(None)
    with pytest.raises(AttributeError) as outside:
        internals.next_offsets(None)
    assert internals.during_login(inside.value)
    assert not internals.during_login(outside.value)
