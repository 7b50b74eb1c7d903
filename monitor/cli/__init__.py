"""The `labelmon` command. Each subcommand imports what it needs only when it runs."""

import io
import sys
from typing import Annotated

import typer

from monitor import __version__
from monitor.cli import clean, files, incidents, publish, research, service
from monitor.errors import InputError
from monitor.runtime import tune_interpreter

app = typer.Typer(
    name="labelmon",
    help="Tells you whether the labels on your flow records can be trusted.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for command in (
    service.demo,
    service.run,
    service.check,
    files.assess,
    files.replay,
    clean.clean,
    research.compare,
    research.toys,
    publish.publish,
    incidents.incidents,
    incidents.accept,
    incidents.review,
):
    app.command(short_help=(command.__doc__ or "").partition("\n")[0])(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"labelmon {__version__}")
        raise typer.Exit


@app.callback()
def _common(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


def main() -> None:
    tune_interpreter()
    if isinstance(sys.stdout, io.TextIOWrapper):  # a class's name may not fit the locale's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="labelmon")
    except InputError as error:
        print(f"labelmon: {error}", file=sys.stderr)
        sys.exit(2)
