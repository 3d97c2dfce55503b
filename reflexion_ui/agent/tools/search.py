"""Finds passages by their words, with SQLite's BM25. It needs no model, so it runs wherever the loop does."""

import re
import sqlite3
from collections.abc import Sequence
from contextlib import closing

from reflexion_ui.core import words
from reflexion_ui.core.documents import Passage

MOST = 2


def search(library: Sequence[Passage], query: str, most: int = MOST) -> list[Passage]:
    terms = [word for word in re.findall(r"[^\W_]+", query.casefold()) if word not in words.FUNCTION_WORDS]
    if not terms:
        return []
    with closing(sqlite3.connect(":memory:")) as index:
        index.execute("CREATE VIRTUAL TABLE entries USING fts5(title, text, tokenize='porter unicode61')")
        rows = [(number, passage.citation, passage.text) for number, passage in enumerate(library)]
        index.executemany("INSERT INTO entries (rowid, title, text) VALUES (?, ?, ?)", rows)
        found = index.execute(
            "SELECT rowid FROM entries WHERE entries MATCH ? ORDER BY bm25(entries, 2, 1) LIMIT ?",
            (" OR ".join(f'"{term}"' for term in terms[:64]), most),
        )
        return [library[number] for (number,) in found]


def quoted(passages: Sequence[Passage]) -> str:
    return "\n".join(f"[{passage.citation}] {passage.text}" for passage in passages) or "Nothing was found."
