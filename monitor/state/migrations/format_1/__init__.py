"""From format 1, which release 0.1.0 wrote, to format 2."""

from collections.abc import Mapping

from monitor.arrays import Tree
from monitor.state.migrations.format_1 import detector, intake, samples

STATEMENTS = (
    """CREATE TABLE incidents (
        stream TEXT NOT NULL, track TEXT NOT NULL, id TEXT NOT NULL, written REAL NOT NULL,
        ended TEXT, brief BLOB NOT NULL, suspects BLOB NOT NULL, data BLOB NOT NULL,
        PRIMARY KEY (stream, track, id)
    )""",
    """CREATE TABLE reviews (
        stream TEXT NOT NULL, record TEXT NOT NULL, class TEXT NOT NULL,
        PRIMARY KEY (stream, record)
    )""",
    "ALTER TABLE requests ADD COLUMN task TEXT",
    "ALTER TABLE requests ADD COLUMN answer TEXT",
)


def stream(name: str, head: Tree, parts: Mapping[str, Tree]) -> tuple[Tree, dict[str, Tree]]:
    """A track's judge becomes two parts. The panes that it had not seen wait for the detector."""
    arrived = {(group, window): at for group, window, at in head["progress"]["arrived"]}
    new_parts: dict[str, Tree] = {}
    tracks, waiting = [], []
    for old in head["tracks"]:
        key, era, next_pane = (old["group"], old["window"]), old["era"], 0
        track = {"era": era, "panes": old["panes"], "arrived": arrived.get(key)}
        track |= {"detector": None, "evaluator": None}
        if old["judge"]:
            judge = parts[old["judge"]]
            next_pane = judge["next_pane"]
            track |= {"detector": f"detector {era}", "evaluator": f"evaluator {era}"}
            subject = {"stream": name, "window": old["window"], "group": old["group"]}
            new_parts[track["detector"]] = detector.detector(judge["watch"], subject, next_pane)
            new_parts[track["evaluator"]] = {
                "learners": samples.learners(judge["carried"]),
                "next_pane": next_pane,
            }
        new_parts |= {part: samples.pane(parts[part]) for part in old["panes"]}
        waiting += [
            [list(key), part] for part in old["panes"] if parts[part]["number"] >= next_pane
        ]
        tracks.append([list(key), track])
    new_head = {
        "reading": head["reading"],
        "steps": head["steps"],
        "intake": intake.intake(head["intake"]),
        "positions": head["progress"]["positions"],
        "tracks": tracks,
        "waiting": waiting,
        "join": None,
    }
    return new_head, new_parts
