"""The README's plot: size against speed, a row for each set and a column for each direction."""

from pathlib import Path
from typing import NamedTuple

# From each of jmcode's names in the tables to its label in the plot.
PRESET_LABELS = {
    "jmcode --fastest": "--fastest",
    "jmcode --fast": "--fast",
    "jmcode": "jmcode",
    "jmcode --best": "--best",
}


class Panel(NamedTuple):
    name: str
    input_size: int
    # For each compressor: the archives' bytes, and the seconds to compress and to decompress.
    results: dict[str, tuple[float, ...]]


def plot_panels(panels: list[Panel], path: Path) -> None:
    # Importing it earlier would count towards the peak memory of each child process.
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 3 * len(panels)), layout="constrained")
    for panel, row in zip(panels, figure.subplots(len(panels), 2, sharey="row"), strict=True):
        row[0].set_ylabel(f"{panel.name}, {panel.input_size / 1e6:.0f} MB: archives, MB")
        for column, (direction, axes) in enumerate(
            zip(("compress", "decompress"), row, strict=True)
        ):
            points = {
                name: (panel.input_size / result[1 + column] / 1e6, result[0] / 1e6)
                for name, result in panel.results.items()
                if not name.startswith("1.0.0")
            }
            axes.plot(*zip(*(points[name] for name in PRESET_LABELS), strict=True), color="C3")
            for name, point in points.items():
                color, offset = ("C3", (5, -10)) if name in PRESET_LABELS else ("0.3", (5, 3))
                axes.plot(*point, "o", color=color)
                label = PRESET_LABELS.get(name, name)
                axes.annotate(label, point, offset, textcoords="offset points", color=color)
            axes.set(xscale="log", xlabel=f"{direction}, MB/s")
            axes.xaxis.set_major_formatter("{x:g}")
            axes.tick_params(which="minor", labelbottom=False)
            axes.margins(x=0.17, y=0.12)
            axes.grid(alpha=0.25)
    figure.suptitle("Size against speed, one thread. Lower and further right is better")
    figure.savefig(path, dpi=90)
