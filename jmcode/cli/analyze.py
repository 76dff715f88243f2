"""The analyze command."""

import io
import os
from contextlib import closing
from importlib.util import find_spec
from typing import Any

import click

from jmcode.cli import messages, outputs
from jmcode.cli.inputs import Input, get_display_name
from jmcode.cli.request import STANDARD_STREAM

_PLOT_FORMATS = ("png", "svg", "pdf")
_PLOT_SEGMENTS = 400


def _parse_column(
    ctx: click.Context, option: click.Parameter, value: str | None
) -> int | str | None:
    return (
        int(value) if value and value.isascii() and value.isdigit() and len(value) < 10 else value
    )


@click.command("analyze", short_help="Find the Markov model that fits a sequence best.")
@click.argument("file", default=STANDARD_STREAM, type=click.Path(readable=False))
@click.option(
    "--symbols",
    type=click.Choice(["auto", "bytes", "bits", "tokens"]),
    default="auto",
    help="Tokens lie between commas, semicolons, spaces or line ends. Auto, the default, reads "
    "FASTA, numbers and files of a few characters without their layout, and other files as bytes.",
)
@click.option(
    "--column",
    metavar="NAME|NUMBER",
    callback=_parse_column,
    help="Read the states in this column of a CSV or TSV table. The first is 1.",
)
@click.option(
    "--group",
    metavar="NAME|NUMBER",
    callback=_parse_column,
    help="Read a separate sequence for each value of this column.",
)
@click.option(
    "--delimiter",
    metavar="CHARACTER",
    help="The table's delimiter (comma, semicolon or tab, as detected).",
)
@click.option(
    "--lines",
    type=click.Choice(["joined", "separate"]),
    help="Read the lines as one wrapped sequence, or each as a sequence.",
)
@click.option(
    "--header/--no-header", default=None, help="Whether the file has a heading (detected)."
)
@click.option("--max-order", type=click.IntRange(0), metavar="K", help="List orders 0 to K.")
@click.option("--alpha", type=float, help="The second prior's parameter, below 1/2 (0.019).")
@click.option(
    "--contexts",
    "max_contexts",
    type=click.IntRange(0),
    metavar="N",
    help="List the best model's N most frequent contexts (32).",
)
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
@click.option("--plot", type=click.Path(), metavar="FILE.png", help="Also write a plot.")
@click.pass_context
def analyze_file(
    ctx: click.Context, file: str, as_json: bool, plot: str | None, **provided: Any
) -> None:
    """Compare Markov orders and a context tree on FILE, or standard input, by code length.

    \b
    Examples:
      jmcode analyze genome.fa --plot genome.png
      jmcode analyze --column state --group patient --json visits.csv
    """
    from jmcode.analysis.reading import ReadOptions, check_options
    from jmcode.codecs.markov.model import check_priors

    try:
        check_priors(provided["alpha"], None)
        check_options(ReadOptions(*(provided[name] for name in ReadOptions._fields)))
    except ValueError as error:
        ctx.fail(str(error))
    if plot is not None and _get_plot_format(plot) not in _PLOT_FORMATS:
        ctx.fail("the name given to --plot must end in .png, .svg or .pdf")
    if plot is not None and not find_spec("matplotlib"):
        ctx.fail("--plot needs matplotlib; install jmcode with its plot extra")
    messages.install_compile_notice()
    options = {name: value for name, value in provided.items() if value is not None}
    try:
        with closing(Input(file)) as source:
            _run_analysis(source, as_json, plot, options)
    except messages.EXPECTED_ERRORS as error:
        messages.report_error(get_display_name(file), error)
        ctx.exit(1)


def _get_plot_format(path: str) -> str:
    return os.path.splitext(path)[1][1:].lower()


def _run_analysis(source: Input, as_json: bool, plot: str | None, options: dict[str, Any]) -> None:
    import dataclasses
    import json

    from jmcode import analysis
    from jmcode.analysis import report
    from jmcode.codecs.markov.model import MAX_SYMBOLS

    target = outputs.Target(plot, source, force=True, named=True) if plot else None
    if source.is_regular and source.status.st_size > MAX_SYMBOLS:
        raise messages.FileError(
            f"more than {MAX_SYMBOLS:,} bytes, which is the limit; analyze a part"
        )
    data = io.BytesIO()
    while data.tell() <= MAX_SYMBOLS and (chunk := source.read_some()):
        data.write(chunk)
    result = analysis.analyze(data.getvalue(), segments=_PLOT_SEGMENTS if plot else 0, **options)
    if as_json:
        click.echo(json.dumps(dataclasses.asdict(result), indent=2))
    else:
        click.echo(report.format_report(result, messages.escape_text))
    if plot and target:
        from jmcode.analysis.plot import draw_analysis

        outputs.install_signal_handlers()
        title = messages.escape_text(get_display_name(source.path))
        image = draw_analysis(result, title, _get_plot_format(plot), messages.escape_text)
        output = target.open()
        try:
            output.write(image)
            output.commit(source, False)
        finally:
            output.discard()
