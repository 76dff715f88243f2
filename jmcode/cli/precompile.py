"""The precompile command, which fills the kernel cache."""

import click

from jmcode.cli import messages


@click.command("precompile")
def precompile_kernels() -> None:
    """Compile every kernel that is not installed or cached.

    An installed wheel has them all. An editable installation, an older CPU, JMCODE_CPU and
    JMCODE_BOUNDSCHECK otherwise compile each kernel on its first use.

    \b
    Example:
      JMCODE_CACHE_DIR=/var/cache/jmcode jmcode precompile
    """
    from jmcode.runtime import precompilation

    try:
        counts = precompilation.fill_cache()
    except RuntimeError as error:
        messages.report_error("precompile", error)
        click.get_current_context().exit(1)
    for directory, count in counts.items():
        click.echo(f"{count} compiled kernels in {messages.escape_text(directory)}")
