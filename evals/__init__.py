"""Measuring scripts that run from a checkout, as `python -m evals.NAME`. They are not in the wheel."""
