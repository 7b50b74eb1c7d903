"""What happens to the traffic and its labels in the demo."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, cycle
from typing import Any

from monitor.demo.faults import Fault, Injector
from monitor.demo.generator import USUAL, FlowGenerator

PANE_RECORDS = 1000
WINDOW_PANES = 2


@dataclass(frozen=True)
class Phase:
    narration: str
    panes: int
    mix: Mapping[str, float]
    fault: Fault = field(default_factory=Fault)


_WITH_TUNNEL = {**USUAL, "dns_tunnel": 8}
OPENING = (
    Phase("Everyday traffic with right labels.", 8, USUAL),
    Phase("A new attack begins, rightly labelled: no alert should fire.", 6, _WITH_TUNNEL),
)
REPEATED = (
    Phase(
        "Three labels in five turn to noise: expect an alert.", 7, _WITH_TUNNEL, Fault(noise=0.6)
    ),
    Phase("The labeller is repaired: the alerts should clear.", 9, _WITH_TUNNEL),
    Phase(
        "portscan and ddos trade names. The score stays high, but the memory should object.",
        7,
        _WITH_TUNNEL,
        Fault(swap=("portscan", "ddos")),
    ),
    Phase("The names are put back: the alert should clear.", 9, _WITH_TUNNEL),
)


class Story:
    """Tells the phases pane by pane, without end."""

    def __init__(self, seed: int = 0) -> None:
        self._generator = FlowGenerator(seed)
        self._injector = Injector("label", seed)
        self._phases: Iterator[Phase] = (
            phase for phase in chain(OPENING, cycle(REPEATED)) for _ in range(phase.panes)
        )

    def next_pane(self, time: float) -> tuple[Phase, list[dict[str, Any]]]:
        phase = next(self._phases)
        flows = self._generator.flows(PANE_RECORDS, time, phase.mix)
        self._injector.inject(flows, phase.fault)
        return phase, flows
