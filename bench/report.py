"""Turns the results into Markdown tables and an SVG chart."""

import os
import platform
from collections.abc import Sequence
from html import escape

from figures import Results
from footprint import CROWDS
from targets import POOL_SIZE, Direct, Odyssey, PgBouncer, Pgweir
from workloads import WORKLOADS, Goal, Workload

PEERS = [PgBouncer.name, Odyssey.name]
COLOURS = {Pgweir.name: "#0b6bcb", PgBouncer.name: "#e08a1e", Odyssey.name: "#7a9e48", Direct.name: "#a0a4aa"}
NONE = "–"


def describe_setting(versions: list[str], rounds: int, seconds: float) -> str:
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (
        f"{', '.join(versions)}. The load, the pooler and PostgreSQL share {len(os.sched_getaffinity(0))}"
        f" {platform.machine()} cores and {memory:.0f} GB. A pool of {POOL_SIZE};"
        f" medians of {rounds} × {seconds:g} s."
    )


def label(row: Workload) -> str:
    return f"{row.title}, {row.clients:,} client{'s' if row.clients > 1 else ''}"


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [header, ["---", *["--:"] * (len(header) - 1)], *rows]
    return f"### {title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines) if rows else ""


def cell(results: Results, row: str, target: str, *figures: str) -> str:
    if (row, target) in results.failures:
        return "failed"
    medians = [results.median(row, target, figure) for figure in figures]
    return " / ".join(NONE if median is None else number(median) for median in medians)


def versus(results: Results, row: str, figure: str, goal: Goal | None) -> list[str]:
    """How many times better pgweir is than the peer, and whether that meets the goal."""
    ours = results.median(row, Pgweir.name, figure)
    peers = [goal.peer] if goal and goal.peer else PEERS
    theirs = [median for peer in peers if (median := results.median(row, peer, figure))]
    if not ours or not theirs:
        return [NONE, NONE]
    times = ours / max(theirs) if figure == "tps" else min(theirs) / ours
    if goal is None:
        return [f"{times:.2f}×", NONE]
    verdict = "met" if times >= goal.times else "**missed**"
    return [f"{times:.2f}×", f"{goal.times}×{' ' + goal.peer if goal.peer else ''}: {verdict}"]


def markdown(results: Results, targets: list[str], setting: str) -> str:
    poolers = [target for target in targets if target != Direct.name]
    rows = [row for row in WORKLOADS if results.has(row.name)]
    crowds = [crowd for crowd in CROWDS if results.has(crowd.name)]
    compared = ["Against the best peer", "Goal"]

    def cells(row: str, columns: list[str], *figures: str) -> list[str]:
        return [cell(results, row, column, *figures) for column in columns]

    sections = [
        setting + "\n",
        table("Transactions per second", ["Work", *targets, *compared], [
            [label(r), *cells(r.name, targets, "tps"), *versus(results, r.name, "tps", r.throughput)]
            for r in rows]),
        table("The pooler's CPU microseconds per transaction", ["Work", *poolers, *compared], [
            [label(r), *cells(r.name, poolers, "cpu_us"), *versus(results, r.name, "cpu_us", r.per_cpu)]
            for r in rows]),
        table("Latency in milliseconds, p50 / p99", ["Work", *targets], [
            [label(r), *cells(r.name, targets, "p50_ms", "p99_ms")] for r in rows if not r.has_stragglers]),
        table("Latency of the quick reads among slow ones, p50 / p99", ["Work", *targets, "p99 better by", "Goal"], [
            [label(r), *cells(r.name, targets, "p50_ms", "p99_ms"),
             *versus(results, r.name, "p99_ms", Goal(1.0, PgBouncer.name))]
            for r in rows if r.has_stragglers]),
        table("Resident MB under load, of one process that serves the rows in this order", ["Work", *poolers], [
            [label(r), *cells(r.name, poolers, "resident_mb")] for r in rows]),
        table("A new process: resident MB / milliseconds until it listens", ["Serving", *poolers], [
            [c.title, *cells(c.name, poolers, "resident_mb", "start_ms")] for c in crowds]),
        table("A new process: seconds for all to connect and query / CPU microseconds per later query",
              ["Serving", *poolers], [
            [c.title, *cells(c.name, poolers, "connect_s", "cpu_us")] for c in crowds if c.clients]),
        "".join(f"- {target} failed in `{row}`: {error}\n" for (row, target), error in results.failures.items()),
    ]  # fmt: skip
    return "\n".join(section for section in sections if section)


def chart(results: Results, targets: list[str]) -> str:
    """A group of bars for each workload, scaled to the highest throughput in that group."""
    left, longest, bar, gap, top = 330, 440, 12, 10, 60
    shapes = ['<text x="12" y="22" font-size="14" font-weight="bold">Transactions per second</text>']
    for place, target in enumerate(targets):
        x = left + place * 110
        shapes.append(f'<rect x="{x}" y="32" width="12" height="12" fill="{COLOURS[target]}"/>')
        shapes.append(f'<text x="{x + 17}" y="42" font-size="12">{target}</text>')
    y = top
    for row in (row for row in WORKLOADS if results.has(row.name)):
        values = [results.median(row.name, target, "tps") or 0 for target in targets]
        middle = y + bar * len(targets) // 2 + 4
        shapes.append(f'<text x="{left - 8}" y="{middle}" font-size="12" text-anchor="end">{escape(label(row))}</text>')
        for target, value in zip(targets, values, strict=True):
            width = value and value / max(values) * longest
            text = cell(results, row.name, target, "tps")
            shapes.append(f'<rect x="{left}" y="{y}" width="{width:.0f}" height="{bar - 1}" fill="{COLOURS[target]}"/>')
            shapes.append(f'<text x="{left + width + 4:.0f}" y="{y + 9}" font-size="10">{text}</text>')
            y += bar
        y += gap
    size = f'width="{left + longest + 60}" height="{y}"'
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" fill="#222">',
        f'<rect {size} fill="#fff"/>', *shapes, "</svg>\n",
    ])  # fmt: skip
