"""The Grafana dashboards. `python -m deploy.grafana.build` writes them to `dashboards/`."""

import json
from pathlib import Path

from grafana_foundation_sdk.builders import dashboard
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import dashboard as model

from deploy.grafana.panels import SOURCE, figure, lines, listing, timeline

FOLDER = Path(__file__).parent / "dashboards"
INSTALLATION = 'job=~"$job", namespace=~"$namespace"'
STREAM = f'{INSTALLATION}, stream=~"$stream"'
WINDOW = f'{STREAM}, window=~"$window", group=~"$group"'
EACH_STREAM, STREAM_NAME = "job, namespace, stream", "{{namespace}} {{stream}}"
EACH, NAME = f"{EACH_STREAM}, window, group", STREAM_NAME + " {{window}} {{group}}"
SCORE_COLOURS = {None: "red", 0.5: "yellow", 0.8: "green"}
RATIO_COLOURS = {None: "green", 0.02: "yellow", 0.08: "red"}
STATES = {0: ("Not judged", "gray"), 1: ("No alert", "green"), 2: ("Alerting", "red")}


def over_windows(worst, metric, by=""):
    """Aggregating drops `instance`, so a line carries on over a restart."""
    return f"{worst} by ({by}) (labelmon_{metric}{{{WINDOW}}})"


def rate(metric, by=""):
    return f"sum by ({by}) (rate(labelmon_{metric}_total{{{STREAM}}}[$__rate_interval]))"


def or_none(expression, label):
    """A series called `none` while all is well, which tells that apart from a missing daemon."""
    running = f"0 * max(labelmon_source_up{{{STREAM}}})"
    return f'{expression} or on () label_replace({running}, "{label}", "none", "", "")'


def state(by):
    return f"2 * ({over_windows('max', 'alert', by)} == 1) or {over_windows('min', 'judged', by)}"


def incidents():
    """The open ones as a table, and all of them over time."""
    each = f"{EACH}, incident"
    labels = ["incident", "severity", "alert", "from", "to", "cause", *EACH.split(", ")]
    info = over_windows("max", "incident_info", ", ".join(labels))

    def column(metric):
        return f"{info} * on ({each}) group_left () {over_windows('max', metric, each)}"

    figures = {
        "size": (or_none(column("incident_size_ratio"), "incident"), "percentunit"),
        "entities": (column("incident_entities"), "short"),
        "since": ("1000 * " + column("incident_onset_timestamp_seconds"), "dateTimeAsIso"),
    }
    alerting = f'max by ({each}) (labelmon_incident_info{{{WINDOW}, alert!=""}})'
    level = f"2 * {alerting} or {over_windows('max', 'incident_info', each)}"
    return [
        listing(
            "Open incidents",
            "Each with its largest change and its first cause. A notice pages nobody.",
            labels,
            figures,
        ),
        timeline(
            "Incidents over time",
            "When each was open.",
            or_none(level, "incident"),
            "{{incident}}",
            {0: ("None open", "green"), 1: ("Notice", "blue"), 2: ("Alert", "red")},
        ),
    ]


def quality(by, legend, with_by_record=False):
    """The three figures over time. Where a line covers several instances, it is their worst."""
    scores = {legend: over_windows("min", "quality_score", by)}
    if with_by_record:
        scores[f"{legend} by record"] = over_windows("min", "score_by_record", by)
    return [
        lines(
            "Score",
            "How well the labels fit the traffic: 0 is chance, 1 is best. A gap is not judged.",
            "none",
            scores,
        ).max(1),
        lines(
            "Mislabel ratio",
            "The share of labels that look wrong.",
            "percentunit",
            {legend: over_windows("max", "mislabel_ratio", by)},
        ).axis_soft_max(0.05),
        lines(
            "Contradiction ratio",
            "The share of familiar records that now carry another label.",
            "percentunit",
            {legend: over_windows("max", "contradiction_ratio", by)},
        ).axis_soft_max(0.05),
    ]


def health(by, legend):
    lag = f"sum by ({EACH_STREAM}) (labelmon_consumer_lag_records{{{STREAM}}})"
    records = {
        f"{STREAM_NAME} labelled": rate("records", EACH_STREAM),
        f"{STREAM_NAME} unlabelled": rate("unlabelled_records", EACH_STREAM),
        STREAM_NAME + " rejected: {{reason}}": or_none(
            rate("rejected_records", f"{EACH_STREAM}, reason"), "reason"
        ),
    }
    age = "time() - " + over_windows("min", "last_assessment_timestamp_seconds", by)
    took = over_windows("max", "assessment_duration_seconds", by)
    return [
        lines("Records a second", "What was read, by outcome.", "short", records),
        lines("Lag", "Records that are not read yet.", "short", {STREAM_NAME: lag}),
        lines(
            "Assessments",
            "The time since the last one, and how long it took.",
            "s",
            {f"{legend} age": age, f"{legend} duration": took},
        ),
    ]


def variable(name, selector, several):
    built = (
        dashboard.QueryVariable(name)
        .label(name.capitalize())
        .datasource(SOURCE)
        .query(f"label_values(labelmon_judged{{{selector}}}, {name})")
        .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(model.VariableSort.ALPHABETICAL_ASC)
    )
    everything = model.VariableOption(text="All", value="$__all")
    return (
        built.multi(True).include_all(True).all_value(".*").current(everything)
        if several
        else built
    )


def board(name, several, rows):
    link = dashboard.DashboardLink("labelmon").type(model.DashboardLinkType.DASHBOARDS)
    built = (
        dashboard.Dashboard(f"labelmon / {name.capitalize()}")
        .uid(f"labelmon-{name}")
        .tags(["labelmon"])
        .time("now-3h", "now")
        .refresh("30s")
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        .link(link.tags(["labelmon"]).keep_time(True))
        .with_variable(
            dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus")
        )
        .with_variable(variable("job", "", several))
        .with_variable(variable("namespace", 'job=~"$job"', several=True))
        .with_variable(variable("stream", INSTALLATION, several))
        .with_variable(variable("window", STREAM, several))
        .with_variable(variable("group", STREAM, several=True))
        .annotation(
            dashboard.AnnotationQuery()
            .name("Label alerts")
            .datasource(SOURCE)
            .expr(over_windows("max", "alert"))
            .icon_color("red")
            .enable(not several)
        )
    )
    for title, panels in rows.items():
        built.with_row(dashboard.Row(title))
        for one in panels:
            built.with_panel(one)
    document = json.loads(JSONEncoder().encode(built.build()))
    for number, one in enumerate(document["panels"], 1):
        one["id"] = number
    return document


def fleet():
    def count(expression, value):
        return f"sum(({expression}) == bool {value})"

    source = f"min by ({EACH_STREAM}) (labelmon_source_up{{{STREAM}}})"
    red, yellow = {None: "green", 1: "red"}, {None: "green", 1: "yellow"}
    lowest = over_windows("min", "quality_score")
    to_stream = dashboard.DashboardLink("Open this stream").url(
        "/d/labelmon-stream?var-stream=${__field.labels.stream}&var-window=${__field.labels.window}"
        "&var-job=${__field.labels.job}&var-namespace=${__field.labels.namespace}"
        "&${datasource:queryparam}&${__url_time_range}"
    )
    now = [
        figure("Windows alerting", "With a label alert.", count(state(EACH), 2), colours=red),
        figure(
            "Windows not judged",
            "They have no score: their labels may be right or wrong.",
            count(over_windows("min", "judged", EACH), 0),
            colours=yellow,
        ),
        figure("Sources down", "Kafka does not answer.", count(source, 0), colours=red),
        figure("Lowest score", "Of the judged windows.", lowest, colours=SCORE_COLOURS).decimals(2),
        *incidents(),
        timeline("State", "Click a row to open it.", state(EACH), NAME, STATES).data_links(
            [to_stream]
        ),
    ]
    return board(
        "fleet", True, {"Now": now, "Labels": quality(EACH, NAME), "Input": health(EACH, NAME)}
    )


def stream():
    def by(label, worst, metric):
        return {f"{{{{{label}}}}}": over_windows(worst, metric, label)}

    def ratio(title, description, metric):
        return figure(title, description, over_windows("max", metric), "percentunit", RATIO_COLOURS)

    score = over_windows("min", "quality_score")
    alerts = over_windows("max", "alert", "alert")
    reasons = or_none(over_windows("max", "not_judged_info", "reason"), "reason")
    now = [
        figure("State", "The worst of the chosen groups.", state(""), states=STATES),
        figure("Score", "0 is chance, 1 is best.", score, colours=SCORE_COLOURS).decimals(2),
        ratio("Mislabel ratio", "Labels that look wrong.", "mislabel_ratio"),
        ratio("Contradiction ratio", "Familiar records with another label.", "contradiction_ratio"),
        *incidents(),
        timeline(
            "Alerts",
            "When each fired.",
            alerts,
            "{{alert}}",
            {0: ("Quiet", "green"), 1: ("Firing", "red")},
        ),
    ]
    classes = [
        lines(
            "Score by class", "Each against the rest.", "none", by("class", "min", "class_score")
        ).max(1),
        lines(
            "Mislabel ratio by class",
            "By the label given.",
            "percentunit",
            by("class", "max", "class_mislabel_ratio"),
        ),
        lines(
            "Contradiction ratio by class",
            "By the label expected.",
            "percentunit",
            by("class", "max", "class_contradiction_ratio"),
        ),
        lines(
            "Records by class", "In the window.", "short", by("class", "sum", "window_records"), 12
        ),
        lines(
            "Entities by class",
            "How many hosts carry each class in the sample. A score that rests on few says little.",
            "short",
            by("class", "sum", "class_entities"),
            12,
        ),
    ]
    battery = [
        lines(
            "Pool p-value by level",
            "Above 0.05, shuffling that share of the labels goes unnoticed.",
            "none",
            by("level", "max", "pool_p_value"),
            6,
        ).axis_soft_max(0.1),
        lines(
            "Performance by learner",
            "The configured metric on the true labels.",
            "none",
            by("learner", "min", "learner_performance"),
            6,
        ).max(1),
        lines(
            "Familiar records",
            "The share that the reference recognises.",
            "percentunit",
            {"familiar": over_windows("min", "familiar_ratio")},
            6,
        ).max(1),
        timeline(
            "Why not judged",
            "The reason for each gap.",
            reasons,
            "{{reason}}",
            {0: ("Judged", "green"), 1: ("Not judged", "gray")},
            6,
        ),
    ]
    each, name = "window, group", "{{window}} {{group}}"
    rows = {
        "Now": now,
        "Labels": quality(each, name, with_by_record=True),
        "Classes": classes,
        "Battery": battery,
    }
    return board("stream", False, rows | {"Input": health(each, name)})


def dashboards():
    """Each file's text, by its name."""
    return {
        f"{build.__name__}.json": json.dumps(build(), indent=1, sort_keys=True) + "\n"
        for build in (fleet, stream)
    }


if __name__ == "__main__":
    for name, text in dashboards().items():
        (FOLDER / name).write_text(text)
