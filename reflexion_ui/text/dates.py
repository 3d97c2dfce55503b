"""Reads the days that people write."""

import re
from datetime import date, datetime
from functools import lru_cache

from reflexion_ui.errors import InputError, one_line
from reflexion_ui.text import lexical

LONGEST_DATE = 60
LONGEST_DATE_SEARCH = 500  # characters; the search takes a second for each thousand
DATE_LANGUAGES = ["en", "de", "fr", "es", "it", "pt", "nl", "pl", "tr", "ru", "zh", "ja"]


def day(given: object) -> date | None:
    """Reads a date in any spelling that can mean only one day. So 03/04/2027 is refused."""
    if given in (None, ""):
        return None
    text = str(given).strip()
    try:
        return datetime.fromisoformat(text).date()
    except ValueError:
        days = _readings(text) if len(text) <= LONGEST_DATE else set()
    if len(days) != 1:
        fault = "could be more than one day" if days else "is not a date"
        raise InputError(f"{one_line(given, 40)!r} {fault}. Write it like 2027-03-31.")
    return min(days)


@lru_cache(maxsize=2**12)
def _readings(text: str) -> set[date]:
    """The days that it means in the orders that people use. Each part must be there: nothing is taken from today."""
    from dateparser.date import DateDataParser

    numbers = re.findall(r"\d+", text)
    if len(numbers) < 2:
        return set()
    if len(numbers[0]) == 4:
        orders = ["YMD"]
    elif re.search(r"\d{4}|[^\W\d]{3}", text):  # a whole year, or a month's name
        orders = ["DMY", "MDY"]
    else:
        orders = ["DMY", "MDY", "YMD"]
    strict = {"STRICT_PARSING": True, "PARSERS": ["absolute-time"]}
    parsers = (DateDataParser(DATE_LANGUAGES, settings=strict | {"DATE_ORDER": order}) for order in orders)
    return {found.date() for parser in parsers if (found := parser.get_date_data(text).date_obj)}


def dated(claim: str, said_at: datetime) -> tuple[str, date | None]:
    """The claim with the date of its last day spelt out, since "tomorrow" will not stay true; and that day."""
    from dateparser.search import search_dates

    today = said_at.astimezone().replace(tzinfo=None)
    settings = {"RELATIVE_BASE": today, "PREFER_DATES_FROM": "future", "PARSERS": ["relative-time", "absolute-time"]}
    searched = claim if len(claim) <= LONGEST_DATE_SEARCH else _ends(claim)
    for language in DATE_LANGUAGES:
        found = search_dates(searched, languages=[language], settings=settings) or []
        days = [(time.date(), words) for words, time in found if _names_a_day(words, language)]
        if to_come := [(day, words) for day, words in days if day >= today.date()]:
            day, words = max(to_come)
            return claim.replace(words, f"{words} ({day:%A} {day})", 1), day
    return claim, None


def mentions(text: str, iso_day: str) -> bool:
    """Whether the text names that day, in any spelling."""
    from dateparser.search import search_dates

    if iso_day in text:
        return True
    if len(text) > LONGEST_DATE_SEARCH:  # then only around the day's own number
        number = iso_day[-2:].lstrip("0")
        text = "\n".join(re.findall(rf".{{0,40}}\b0?{number}(?!\d).{{0,40}}", text))[-LONGEST_DATE_SEARCH:]
    return iso_day in {time.date().isoformat() for _, time in search_dates(text) or []}


def _ends(claim: str) -> str:
    """Its first and last sentences, whole, since half a date may be another date."""
    sentences = lexical.sentences(claim)
    return " ".join(one for one in sentences[:1] + sentences[1:][-1:] if len(one) <= LONGEST_DATE_SEARCH / 2)


def _names_a_day(words: str, language: str) -> bool:
    """Short words and bare numbers pass for dates in one language or another, and a time of day passes for today."""
    from dateparser.date import DateDataParser

    said = lexical.tokens(words)
    if len(said) < 2 and not any(len(one.encode()) > 3 and lexical.kind(one) != "number" for one in said):
        return False
    parser = DateDataParser(languages=[language], settings={"RETURN_TIME_AS_PERIOD": True})
    parts = map(parser.get_date_data, [words, *(one for one in said if len(one) > 2 and one.isalpha())])
    return any(part.date_obj and part.period != "time" for part in parts)
