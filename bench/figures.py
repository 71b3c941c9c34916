"""The measurements, and their medians."""

import json
import statistics
from collections import defaultdict

from rig import BenchError

Figures = dict[str, float]


class Results:
    def __init__(self) -> None:
        self.runs: dict[tuple[str, str], list[Figures]] = defaultdict(list)
        self.failures: dict[tuple[str, str], str] = {}

    def add(self, row: str, target: str, outcome: Figures | BenchError) -> None:
        if isinstance(outcome, BenchError):
            self.failures[row, target] = str(outcome)
        else:
            self.runs[row, target].append(outcome)

    def has(self, row: str) -> bool:
        return any(name == row for name, _ in [*self.runs, *self.failures])

    def median(self, row: str, target: str, figure: str) -> float | None:
        """None if the figure does not apply, or if any round failed."""
        values = [run[figure] for run in self.runs.get((row, target), []) if figure in run]
        return statistics.median(values) if values and (row, target) not in self.failures else None

    def to_json(self) -> str:
        runs = [{"row": row, "target": target, "rounds": r} for (row, target), r in self.runs.items()]
        failures = [{"row": row, "target": target, "error": e} for (row, target), e in self.failures.items()]
        return json.dumps(runs + failures, indent=1) + "\n"
