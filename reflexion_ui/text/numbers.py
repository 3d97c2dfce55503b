"""What a written number is worth. The tokenizer, the grader and the check of an answer's figures all ask here."""

import re
from decimal import Decimal

WRITTEN = re.compile(r"\d+(?:[.,:]\d+)*")
TIME = re.compile(r"(\d\d?):(\d\d)")
ENGLISH = re.compile(r"-?(?:\d+|[1-9]\d{0,2}(?:,\d{3})+|(?=\.))(?:\.\d+)?")
SWAPPED_MARKS = str.maketrans(".,", ",.")


def values(written: str) -> list[Decimal]:
    """Each value that it can have, the English one first. 1,800 may be 1800 or 1.8, but 1.50 is never 150."""
    spellings = (written, written.translate(SWAPPED_MARKS))
    return [Decimal(one.replace(",", "")) for one in spellings if ENGLISH.fullmatch(one)]


def meanings(written: str) -> set[Decimal | str]:
    """Two figures may be the same if they share one of these. So may 16:00 and 4."""
    if not (time := TIME.fullmatch(written)):
        return {written, *values(written)}
    hour, minutes = int(time[1]), time[2]
    hours = {hour, hour % 12 or 12}
    if minutes == "00":
        return {Decimal(one) for one in hours}
    return {f"{one}:{minutes}" for one in hours}


def meanings_in(text: str) -> set[Decimal | str]:
    return {meaning for written in WRITTEN.findall(text) for meaning in meanings(written)}
