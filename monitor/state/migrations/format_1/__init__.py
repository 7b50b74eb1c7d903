"""From format 1, which release 0.1.0 wrote, to format 2."""

from collections.abc import Mapping

from monitor.arrays import Tree
from monitor.state.migrations.format_1 import detector, intake, samples

STATEMENTS: tuple[str, ...] = ()


def stream(head: Tree, parts: Mapping[str, Tree]) -> tuple[Tree, dict[str, Tree]]:
    new_parts: dict[str, Tree] = {}
    for track in head["tracks"]:
        new_parts |= {name: samples.pane(parts[name]) for name in track["panes"]}
        if track["judge"]:
            judge = parts[track["judge"]]
            new_parts[track["judge"]] = {
                "watch": detector.detector(judge["watch"]),
                "learners": samples.learners(judge["carried"]),
                "next_pane": judge["next_pane"],
            }
    return head | {"intake": intake.intake(head["intake"])}, new_parts
