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
ONCE: dict[str, Any] = QUIET | {"trigger_mode": "once"}
"""For what must not be sent twice by a double click."""
LATEST: dict[str, Any] = QUIET | {"trigger_mode": "always_last"}
"""For what follows typing or dragging."""
