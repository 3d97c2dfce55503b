"""Compares a reply with an expected answer: a number, a formula or a phrase."""

from reflexion_ui.agent.grading.grader import final_number, final_part, is_copied, matches

__all__ = ["final_number", "final_part", "is_copied", "matches"]
