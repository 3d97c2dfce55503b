"""What a person is told of a failure."""

import logging

from reflexion_ui.errors import ReflexionError, notes_on

log = logging.getLogger(__name__)


def told(error: Exception, is_owner: bool = True) -> str:
    """Never a programmer's text. What is kept from the person goes to the log."""
    return " ".join([_cause(error, is_owner), *notes_on(error)])


def _cause(error: Exception, is_owner: bool) -> str:
    if not isinstance(error, ReflexionError):
        log.error("An unexpected failure", exc_info=error)
        return "Something went wrong on the server. Try again." + " Its log has the details." * is_owner
    if not is_owner and error.for_visitors not in str(error):
        log.warning("A visitor's request failed: %s", error)
    return str(error) if is_owner else error.for_visitors
