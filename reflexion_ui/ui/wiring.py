"""What every listener on the page has in common."""

from typing import Any

Frame = dict[Any, Any]
"""New values, by component."""

QUIET: dict[str, Any] = {
    "show_progress": "hidden",
    "api_visibility": "private",
    "trigger_mode": "multiple",
    "concurrency_limit": None,
}
