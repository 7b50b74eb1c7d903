"""A track's remembered records, evidence, accepted changes and firing alerts."""

from monitor.arrays import Tree
from monitor.state.migrations.format_1.samples import sample


def detector(watch: Tree) -> Tree:
    history, gathered = watch["history"], watch["gathered"]
    fields = history["fields"] | {"recent": list(map(sample, history["fields"]["recent"]))}
    gathered = gathered and gathered | {"sample": sample(gathered["sample"])}
    return {"watch": watch | {"history": history | {"fields": fields}, "gathered": gathered}}
