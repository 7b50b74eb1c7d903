"""Carry out the waiting requests of a stream whose daemon is not running."""

import math
from contextlib import suppress

from monitor.config.settings import Settings
from monitor.config.stream import StreamSettings
from monitor.daemon.detection import Detection
from monitor.daemon.stream_state import StreamState
from monitor.errors import InputError
from monitor.state.reading import reading, stored_head
from monitor.state.store import InUseError, Store


def require_same_settings(settings: Settings, stream: StreamSettings) -> None:
    """Under other settings, opening the stream would drop its state."""
    with reading(settings.state_dir) as connection:
        head = stored_head(connection, stream.name)
    if head is None:
        raise InputError(f"the state in {settings.state_dir} holds nothing of stream {stream.name}")
    if head.valid_windows(stream) != head.steps.keys():
        raise InputError(
            f"stream {stream.name} was last run with another label, time, group or window: "
            "give the configuration that the daemon runs with"
        )


def apply_unless_running(settings: Settings, stream: StreamSettings) -> None:
    """A daemon that starts meanwhile waits until this is done."""
    with suppress(InUseError), Store(settings.state_dir, briefly=True) as store:
        state = StreamState(settings, stream, store)
        detection = Detection(state, store, math.inf, assigned=lambda group: None)
        while detection.take_turn() and store.requests(stream.name):
            if state.save_error:
                break
        if state.save_error:
            raise InputError(f"the state is not saved: {state.save_error}")
