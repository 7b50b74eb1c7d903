"""The kinds of panel that the dashboards are made of."""

from grafana_foundation_sdk.builders import common as options
from grafana_foundation_sdk.builders import (
    dashboard,
    prometheus,
    stat,
    statetimeline,
    table,
    timeseries,
)
from grafana_foundation_sdk.models import common
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

SOURCE = model.DataSourceRef("prometheus", "${datasource}")
_MISSING = model.DashboardSpecialValueMapOptions(
    model.SpecialValueMatch.NULL_AND_NAN, model.ValueMappingResult("Unknown", "gray")
)


def query(expression):
    return prometheus.Dataquery().datasource(SOURCE).expr(expression)


def panel(kind, title, description, span, height, queries):
    targets = [target.ref_id(chr(ord("A") + at)) for at, target in enumerate(queries)]
    built = kind.Panel().title(title).description(description).datasource(SOURCE)
    return built.span(span).height(height).targets(targets)


def named(states):
    results = {str(value): model.ValueMappingResult(*look) for value, look in states.items()}
    return [model.ValueMap(results)]


def figure(title, description, expression, unit="none", colours=None, states=None):
    """The value now. An instant query, so that an old value never stands in for a missing one."""
    steps = [model.Threshold(*step) for step in (colours or {None: "text"}).items()]
    thresholds = dashboard.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps(steps)
    return (
        panel(stat, title, description, 6, 4, [query(expression).instant()])
        .reduce_options(options.ReduceDataOptions().calcs(["last"]))
        .graph_mode(common.BigValueGraphMode.NONE)
        .thresholds(thresholds)
        .mappings([*named(states or {}), model.SpecialValueMap(_MISSING)])
        .no_value("Unknown")
        .unit(unit)
    )


def lines(title, description, unit, series, span=8):
    """`series` has a query for each legend. Gaps stay gaps."""
    queries = [query(text).range().legend_format(legend) for legend, text in series.items()]
    return (
        panel(timeseries, title, description, span, 8, queries)
        .legend(options.VizLegendOptions().show_legend(True))
        .tooltip(options.VizTooltipOptions().mode(common.TooltipDisplayMode.MULTI))
        .span_nulls(False)
        .line_width(2)
        .unit(unit)
        .min(0)
    )


def timeline(title, description, expression, legend, states, span=12):
    return (
        panel(
            statetimeline,
            title,
            description,
            span,
            8,
            [query(expression).legend_format(legend).range()],
        )
        .legend(options.VizLegendOptions().show_legend(False))
        .color_scheme(dashboard.FieldColor().mode(model.FieldColorModeId.FIXED).fixed_color("gray"))
        .mappings(named(states))
        .merge_values(True)
    )


def listing(title, description, labels, figures):
    """A table with a column for each label, and then one for each of `figures`, which gives a
    query and a unit by heading. Grafana would apply a unit of the whole table to the labels too,
    and show class `1` as 100%."""
    queries = [query(text).instant().format(PromQueryFormat.TABLE) for text, _ in figures.values()]
    values = {f"Value #{chr(ord('A') + at)}": heading for at, heading in enumerate(figures)}
    columns = {
        "excludeByName": {"Time": True},
        "indexByName": {name: at for at, name in enumerate([*labels, *values])},
        "renameByName": values,
    }
    built = (
        panel(table, title, description, 24, 7, queries)
        .with_transformation(model.DataTransformerConfig("merge", options={}))
        .with_transformation(model.DataTransformerConfig("organize", options=columns))
    )
    for name, unit in [
        *((n, "string") for n in labels),
        *((n, u) for n, (_, u) in figures.items()),
    ]:
        built.override_by_name(name, [model.DynamicConfigValue("unit", unit)])
    return built
