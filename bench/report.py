"""The results as Markdown tables and as a chart."""

from __future__ import annotations

from jobs import Sample
from scale import Figure, Study
from workloads import Row

LABEL_WIDTH, PLOT_WIDTH, VALUE_WIDTH = 230, 400, 170
BAR_HEIGHT, ROW_HEIGHT, TOP = 14, 60, 44
COLOURS = {"vendor": "#9aa3ad", "xbprepare": "#1668b8", "floor": "#e0a030"}


def table(header: list[str], lines: list[list[str]]) -> str:
    rule = ["---"] + ["--:"] * (len(header) - 1)
    return "".join("| " + " | ".join(cells) + " |\n" for cells in (header, rule, *lines))


def seconds(value: float | None) -> str:
    return "-" if value is None else f"{value:.{3 if value < 1 else 2}f} s"


def row_cells(row: Row) -> list[str]:
    vendor, floor = row.vendor, row.floor_seconds
    return [
        f"`{row.name}`, {row.cache}",
        seconds(vendor.seconds if vendor else None),
        seconds(row.ours.seconds),
        f"{vendor.seconds / row.ours.seconds:.1f}" if vendor else "-",
        str(row.goal.times_vendor or "-"),
        seconds(floor),
        f"{row.ours.seconds / floor:.2f}",
        str(row.goal.times_floor or "-"),
        f"{row.ours.written_mib / row.least_written_mib:.2f}" if row.least_written_mib else "-",
        f"{vendor.peak_mib:.0f}" if vendor else "-",
        f"{row.ours.peak_mib:.0f}",
    ]


def run_cells(label: str, run: Sample) -> list[str]:
    return [
        label,
        seconds(run.seconds),
        f"{run.cpu_seconds / run.seconds:.2f}",
        f"{run.peak_mib:.0f}",
        f"{run.disk_mib:.0f}",
    ]


def figure_cells(figure: Figure) -> list[str]:
    target = (
        f"at most {figure.at_most}"
        if figure.at_most
        else f"at least {figure.at_least}"
        if figure.at_least
        else ""
    )
    verdict = ("met" if figure.is_met() else "missed") if target else ""
    return [figure.what, f"{figure.value:.2f}", target, verdict]


def markdown(machine: dict[str, str], rows: list[Row], study: Study) -> str:
    parts = ["".join(f"- {key}: {value}\n" for key, value in machine.items())]
    if rows:
        header = [
            "Workload, cache",
            "Vendor",
            "xbprepare",
            "Times faster",
            "Goal",
            "Floor",
            "Times the floor",
            "Goal",
            "Written, times the least",
            "Vendor's peak MiB",
            "Our peak MiB",
        ]
        parts.append(table(header, [row_cells(row) for row in rows]))
    if study.runs:
        header = ["Run", "Time", "Cores busy", "Peak MiB", "MiB from the disk"]
        parts.append(table(header, [run_cells(label, run) for label, run in study.runs.items()]))
        parts.append(
            table(["Figure", "Measured", "Target", ""], [figure_cells(f) for f in study.figures])
        )
    return "\n".join(parts)


def bar(x: float, y: int, width: float, kind: str, text: str) -> str:
    return (
        f'<rect x="{x}" y="{y}" width="{width:.1f}" height="{BAR_HEIGHT}" fill="{COLOURS[kind]}"/>'
        f'<text x="{x + width + 6:.1f}" y="{y + BAR_HEIGHT - 3}">{text}</text>'
    )


def row_bars(row: Row, top: int) -> list[str]:
    times = {
        "vendor": row.vendor.seconds if row.vendor else None,
        "xbprepare": row.ours.seconds,
        "floor": row.floor_seconds,
    }
    longest = max(time for time in times.values() if time)
    shapes = [
        f'<text x="{LABEL_WIDTH - 10}" y="{top + 27}" text-anchor="end">'
        f"{row.name}, {row.cache}</text>"
    ]
    for place, (kind, time) in enumerate(times.items()):
        if time:
            text = seconds(time)
            if kind == "xbprepare" and row.vendor:
                text += f", {row.vendor.seconds / time:.1f} times as fast"
            shapes.append(
                bar(
                    LABEL_WIDTH,
                    top + place * (BAR_HEIGHT + 2),
                    PLOT_WIDTH * time / longest,
                    kind,
                    text,
                )
            )
    return shapes


def chart(rows: list[Row]) -> str:
    """Each workload has its own scale, on which its longest time fills the width."""
    width, height = LABEL_WIDTH + PLOT_WIDTH + VALUE_WIDTH, TOP + ROW_HEIGHT * len(rows)
    shapes = [f'<rect width="{width}" height="{height}" fill="white"/>']
    shapes += [
        bar(LABEL_WIDTH + 110 * n, 12, BAR_HEIGHT, kind, kind) for n, kind in enumerate(COLOURS)
    ]
    for number, row in enumerate(rows):
        shapes += row_bars(row, TOP + number * ROW_HEIGHT)
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}"'
        ' font-family="sans-serif" font-size="12">'
    )
    return "\n".join(
        [head, "<title>Time up to a synced disk; shorter is better</title>", *shapes, "</svg>\n"]
    )
