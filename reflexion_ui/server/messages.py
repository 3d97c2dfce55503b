"""What a person is told of a failure."""

import logging

from reflexion_ui.errors import ModelError, ReflexionError, StoreError, notes_on

UNEXPECTED = "Something went wrong on the server. Try again."

log = logging.getLogger(__name__)


def told(error: Exception, is_owner: bool = True) -> str:
    """The message to show for an error. The details that it leaves out go to the log."""
    return " ".join([_cause(error, is_owner), *notes_on(error)])


def _cause(error: Exception, is_owner: bool) -> str:
    if not isinstance(error, ReflexionError):
        log.error("An unexpected failure", exc_info=error)
        return f"{UNEXPECTED} Its log has the details." if is_owner else UNEXPECTED
    if is_owner:
        return str(error)
    if isinstance(error, ModelError | StoreError):
        log.warning("A visitor's request failed: %s", error)
    return error.for_visitors
