"""A bound on the work of parsing untrusted Markdown."""

import time
from typing import Any

SECONDS = 0.5  # of this thread's processor time, so that a busy machine does not count
MOST_TOKENS = 20_000


class TooCostly(Exception):
    """The text is past a bound, and is to be shown plain."""


class Budget:
    """Each step of the parser asks it, so it also holds for slow cases that nobody has found yet."""

    def __init__(self) -> None:
        self._deadline = time.thread_time() + SECONDS

    @property
    def spent(self) -> bool:
        return time.thread_time() > self._deadline


def budget_plugin(parser: Any) -> None:
    """For markdown-it, which then needs a "budget" in its environment."""

    def check(state: Any, *_: Any) -> bool:
        if state.env["budget"].spent or len(state.tokens) > MOST_TOKENS:
            raise TooCostly
        return False

    # As one that could end a block, it is also asked on each of the block's lines.
    parser.block.ruler.before("table", "budget", check, {"alt": ["paragraph", "reference", "blockquote", "list"]})
    parser.inline.ruler.before("text", "budget", check)
