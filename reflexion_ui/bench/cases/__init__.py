"""Reads the benchmarks' cases."""

from reflexion_ui.bench.cases.corrections import read_applying, read_cases
from reflexion_ui.bench.cases.rows import Split, read_rows

__all__ = ["Split", "read_applying", "read_cases", "read_rows"]
