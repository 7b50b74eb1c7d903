"""`labelmon publish`: send a file to Kafka."""

import functools
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from monitor.cli.configuration import stream_named
from monitor.cli.options import Columns, Key, Labels, progress_bar, read_records, split_list
from monitor.errors import InputError

if TYPE_CHECKING:
    from monitor.config.formats import FormatSettings
    from monitor.config.kafka import KafkaSettings

Pair = tuple[str, str] | None


def _share(help: str, *names: str) -> Any:
    return Option(*names, metavar="SHARE", min=0, max=1, help=help, show_default=False)


def publish(
    file: Annotated[Path, Argument(metavar="FILE", help="Flow records. - is standard input.")],
    topic: Annotated[str, Option(metavar="NAME", help="The topic to send to.")],
    bootstrap: Annotated[str | None, Option(metavar="HOST:PORT", help="A broker.")] = None,
    config: Annotated[
        Path | None,
        Option(
            "-c", "--config", metavar="FILE", help="Take the brokers, login and format from here."
        ),
    ] = None,
    stream: Annotated[str | None, Option(metavar="NAME", help="Which of its streams.")] = None,
    rate: Annotated[
        float | None, Option(metavar="N", min=0.001, help="Records a second. [default: no limit]")
    ] = None,
    label: Annotated[
        str | None, Option(metavar="FIELD", help="The label's field. [default: label, in any case]")
    ] = None,
    labels: Labels = None,
    key: Key = None,
    columns: Columns = None,
    flip: Annotated[float, _share("Give this share of the records another class.")] = 0,
    noise: Annotated[
        float, _share("Shuffle this share of the labels.", "--noise", "--shuffle")
    ] = 0,
    swap: Annotated[Pair, Option(metavar="CLASS CLASS", help="Two classes trade names.")] = None,
    relabel: Annotated[Pair, Option(metavar="OLD NEW", help="One class is renamed.")] = None,
    stuck: Annotated[str | None, Option(metavar="CLASS", help="Every label is this.")] = None,
    where: Annotated[Pair, Option(metavar="FIELD VALUE", help="Spoil only such records.")] = None,
    after: Annotated[int, Option(metavar="N", min=0, help="Spare the first N records.")] = 0,
    seed: Annotated[int, Option(metavar="N", min=0, help="The seed of random faults.")] = 0,
) -> None:
    """Send a file's records to Kafka, if you wish with a labelling fault for a fire drill."""
    from monitor.demo.drill import Drill
    from monitor.demo.faults import InjectedFault
    from monitor.logs import configure_logging
    from monitor.sources.decoders.encoder import Encoder
    from monitor.sources.kafka.publish import publish

    configure_logging()
    kafka, encoding, configured_label = _destination(config, stream, bootstrap, topic)
    label = label or configured_label
    encoder = Encoder(encoding, topic, label or "label")
    drill = Drill(InjectedFault(flip, noise, swap, relabel, stuck, where), after, label, seed)
    with progress_bar() as bar:
        chunks = read_records(
            [file],
            functools.partial(bar, "Sending"),
            label or "label",
            split_list(columns) or (),
            labels,
            key or (),
        )
        sent = publish(map(encoder.encode, drill.records(chunks)), kafka, rate)
    spoilt = f", {drill.changed:,} of them with a changed label" if drill.spoils else ""
    unreadable = f" {drill.unreadable:,} could not be read." if drill.unreadable else ""
    print(f"Sent {sent:,} records to {topic}{spoilt}.{unreadable}")


def _destination(
    config: Path | None, name: str | None, bootstrap: str | None, topic: str
) -> "tuple[KafkaSettings, FormatSettings, str | None]":
    """Where to publish, in which format, and the configured label field."""
    from monitor.config.formats import FormatSettings
    from monitor.config.kafka import KafkaSettings
    from monitor.config.load import load_settings, validate

    values, encoding, label = {}, FormatSettings(), None
    if config:
        stream = stream_named(load_settings(config), name, config)
        values, encoding, label = dict(stream.kafka or {}), stream.format, stream.label.field
    if bootstrap:
        values["bootstrap_servers"] = bootstrap
    if not values:
        raise InputError("give --bootstrap HOST:PORT, or -c with a stream that has `kafka`")
    return validate(KafkaSettings, values | {"topics": [topic]}, "publish"), encoding, label
