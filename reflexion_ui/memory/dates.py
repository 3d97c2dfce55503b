"""Finds the day that a comment names."""

from datetime import date, datetime

from reflexion_ui.core import values
from reflexion_ui.core.text import DATE_LANGUAGES, LONGEST_DATE_SEARCH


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


def _ends(claim: str) -> str:
    """Its first and last sentences, whole, since half a date may be another date."""
    sentences = values.sentences(claim)
    return " ".join(one for one in sentences[:1] + sentences[1:][-1:] if len(one) <= LONGEST_DATE_SEARCH / 2)


def _names_a_day(words: str, language: str) -> bool:
    """Short words and bare numbers pass for dates in one language or another, and a time of day passes for today."""
    from dateparser.date import DateDataParser

    said = values.tokens(words)
    if len(said) < 2 and not any(len(one.encode()) > 3 and values.kind(one) != "number" for one in said):
        return False
    parser = DateDataParser(languages=[language], settings={"RETURN_TIME_AS_PERIOD": True})
    parts = map(parser.get_date_data, [words, *(one for one in said if len(one) > 2 and one.isalpha())])
    return any(part.date_obj and part.period != "time" for part in parts)
