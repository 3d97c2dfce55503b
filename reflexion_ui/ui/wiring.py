"""What every listener on the page has in common."""

import contextlib
import contextvars
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from gradio.context import LocalContext

from reflexion_ui.workspace import Workspace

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


def thread_for_caller(work: Callable[[], None]) -> threading.Thread:
    """It outlives the handler, but knows the request: ZeroGPU reads from that whose quota to charge."""
    context = contextvars.Context()
    context.run(LocalContext.request.set, LocalContext.request.get(None))
    return threading.Thread(target=context.run, args=(work,), daemon=True)


@contextlib.contextmanager
def uploaded(system: Workspace, files: Sequence[str]) -> Iterator[list[Path]]:
    """Files that are within the limits. They are deleted after use, since anyone may fetch what Gradio keeps."""
    paths = list(map(Path, files))
    try:
        system.admit(adds=sum(path.stat().st_size for path in paths if path.exists()))
        yield paths
    finally:
        for path in paths:
            with contextlib.suppress(OSError):
                path.unlink()
