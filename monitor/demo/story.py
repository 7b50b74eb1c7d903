"""What happens to the traffic and its labels in the demo."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, cycle
from typing import Any

from monitor.demo.faults import InjectedFault, Injector
from monitor.demo.generator import USUAL
from monitor.demo.network import SCANNER, LabelledNetwork, Rule

PANE_RECORDS = 1000
WINDOW_PANES = 2

ALLOWED_SCANNER = InjectedFault(relabel=("portscan", "benign"), where=("src_ip", SCANNER))
BROKEN_RULE = Rule(2099999, service="smtp", label="bruteforce")
BROKEN_SENSOR = InjectedFault(swap=("portscan", "ddos"), where=("sensor", "branch"))


@dataclass(frozen=True)
class Phase:
    narration: str
    panes: int
    faults: tuple[InjectedFault, ...] = ()
    rules: tuple[Rule, ...] = ()
    mix: Mapping[str, float] = field(default_factory=lambda: USUAL)


OPENING = (
    Phase("Everyday traffic with right labels, from three sensors.", 4),
    Phase(
        f"The scanner {SCANNER} is put on an allow list, so its scans are now labelled benign. "
        "That is routine: expect a notice, and no alert.",
        3,
        (ALLOWED_SCANNER,),
    ),
)
REPEATED = (
    Phase(
        f"Rule {BROKEN_RULE.id} is rolled out. By mistake it labels all mail as bruteforce: "
        "expect an alert that names it.",
        5,
        (ALLOWED_SCANNER,),
        (BROKEN_RULE,),
    ),
    Phase("The rule is repaired: the alert should resolve.", 4, (ALLOWED_SCANNER,)),
    Phase(
        "A new attack begins, rightly labelled: no alert should fire.",
        4,
        (ALLOWED_SCANNER,),
        mix={**USUAL, "dns_tunnel": 8},
    ),
    Phase(
        "The branch sensor mixes up portscan and ddos: expect an alert that names it.",
        5,
        (ALLOWED_SCANNER, BROKEN_SENSOR),
    ),
    Phase("The sensor is repaired: the alert should resolve.", 4, (ALLOWED_SCANNER,)),
)


class Story:
    """Tells the phases pane by pane. Those of the demo have no end."""

    def __init__(self, seed: int = 0, phases: Iterable[Phase] | None = None) -> None:
        self._network = LabelledNetwork(seed)
        self._injector = Injector("label", seed)
        self._phases: Iterator[Phase] = (
            phase for phase in phases or chain(OPENING, cycle(REPEATED)) for _ in range(phase.panes)
        )

    def next_pane(self, time: float) -> tuple[Phase, list[dict[str, Any]]]:
        phase = next(self._phases)
        flows = self._network.flows(PANE_RECORDS, time, phase.mix, phase.rules)
        for fault in phase.faults:
            self._injector.inject(flows, fault)
        return phase, flows
