"""Evaluators score an attempt."""
