"""Whatever a reader is given, it reads it or refuses in one line, within a cap on time and memory."""

import csv
import gzip
import html
import io
import json
import random
import re
import zlib
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from reflexion_ui.bench import cases, tasks
from reflexion_ui.errors import InputError
from reflexion_ui.files import escaping, read_text
from reflexion_ui.files.documents import read_document
from reflexion_ui.files.tables import read_table
from reflexion_ui.system import archive
from tests.files.conftest import docx, parts, xlsx, zipped
from tests.files.test_documents import pdf

pytestmark = pytest.mark.usefixtures("capped")

ROWS = [["Q", "A"], ["When?", 9.5], ["Where, then?", 'At "the" café']]
ARCHIVE = Path(__file__).parents[1] / "fixtures/format-1/archive.json"
CASES = Path(__file__).parents[2] / "evals" / "cases"
SAMPLES = {
    "a.csv": (read_table, lambda: 'Q;A\nWhen?;"At\nnine"\nWhere?;Café'.encode()),
    "a.json": (read_table, lambda: b'{"faq": [{"q": "When?", "a": 9}, {"q": "Where?", "a": [null]}]}'),
    "a.xlsx": (read_table, lambda: xlsx(ROWS, lambda sheet: setattr(sheet["B2"], "number_format", "0.00"))),
    "a.md": (read_document, lambda: b"# A\ntext\n\n|a|b|\n|-|-|\n|c|d|\n\n- e\n```\nf\n```\nG\n--\n"),
    "a.tsv": (read_document, lambda: b'Title\na\tb\n"c\nd"\te'),
    "a.html": (
        read_document,
        lambda: (
            b"<style>ol{display:block}</style><h1>A</h1><ol start=2><li>b</ol>"
            b"<table><tr><td colspan=2>c<tr><td>d</table>"
        ),
    ),
    "a.docx": (read_document, lambda: docx((1, "A"), "text", [["b", "c"], ["d", "e"]])),
    "a.pdf": (read_document, lambda: pdf(["One page.", "Another."])),
    "archive.json": (archive.read, ARCHIVE.read_bytes),
    "code.jsonl": (tasks.read_tasks, tasks.EXAMPLES["code"].read_bytes),
    "facts.csv.gz": (tasks.read_tasks, lambda: gzip.compress(tasks.EXAMPLES["facts"].read_bytes(), mtime=0)),
    "hard.jsonl": (cases.read_cases, lambda: (CASES / "hard-test.jsonl").read_bytes().split(b"\n")[0]),
    "apply.jsonl": (cases.read_applying, lambda: (CASES / "apply-test.jsonl").read_bytes().split(b"\n")[0]),
    "a.txt": (read_text, lambda: "Größe: 27″".encode("utf-16")),
}
JUNK = [*(bytes([sign]) for sign in b'\0\xff\r\n"\\,;\t|{}[]<>#`-9'), b"null", b"\\ud800", b"9" * 5000, b"[" * 2000]


def spoiled(content, dice):
    if content.startswith(b"PK") and dice.random() < 0.8:
        inner = parts(content)
        name = dice.choice([name for name in inner if re.search("sheet1|styles|document|workbook", name)])
        return zipped(inner | {name: spoiled(inner[name], dice)})
    for _ in range(dice.randint(1, 3)):
        spans = [found.span() for found in re.finditer(rb'(?<=:) ?"[^"]*"|\w+|\W', content)] or [(0, 0)]
        start, end = dice.choice(spans)
        new = dice.choice([dice.choice(JUNK), dice.choice(JUNK), b"", content[start:end] * 300])
        rest = content[end:] if dice.random() < 0.9 else b""
        content = content[:start] + new + rest
    return content


@pytest.mark.parametrize("name", SAMPLES)
def test_a_spoiled_file_is_read_or_refused_in_one_line(saved, name):
    reader, sample = SAMPLES[name]
    content, dice, refusals = sample(), random.Random(name), []
    assert reader(saved(name, content))
    for _ in range(25):
        try:
            reader(saved(name, spoiled(content, dice)))
        except InputError as error:
            refusals.append(str(error))
    assert [text for text in refusals if name.removesuffix(".gz") not in text or "\n" in text or len(text) > 500] == []


@pytest.mark.parametrize("separator", ",;\t|")
def test_what_a_spreadsheet_writes_is_read_back(read, separator):
    dice = random.Random(separator)

    def cell():
        return "x" + "".join(dice.choices(["a", "é", "保", " ", ",", ";", "|", '"', "\n", "'", "\\"], k=6)) + "y"

    for _ in range(25):
        pairs, out = [(cell(), cell()) for _ in range(dice.randint(1, 4))], io.StringIO()
        header = dice.choice([("Question", "Answer"), ("问题", "答案")])
        csv.writer(out, delimiter=separator, quoting=dice.choice([0, 1])).writerows([header, *pairs])
        assert read(out.getvalue().encode(dice.choice(["utf-8", "utf-8-sig", "utf-16"]))) == pairs


def test_every_word_of_a_document_is_in_some_passage(saved):
    dice = random.Random(0)
    forms = [
        "# @",
        "## @ #",
        "### @#",
        "@\n===",
        "@\n---",
        "",
        "",
        "@ @",
        "- @",
        "  # @",
        "> # @",
        "```@",
        "~~~",
        "    @",
    ]
    forms += ["|@|@|\n|-|-|", "|@|@|@|", "[@]: @", "<!-- @ -->", "---", "#", "@. " * 90, "# " + "@ " * 70, "1. # @"]
    for _ in range(150):
        numbers = iter(range(10**6))
        text = "@\n" * dice.randint(0, 1) + "\n".join(dice.choices(forms, k=12)) + "\n" * 2 + "@" * dice.randint(0, 1)
        text = "".join(f"w{next(numbers)}x" if sign == "@" else sign for sign in text)
        found = " ".join(f"{one.place} {one.text}" for one in read_document(saved("a.md", text)).passages)
        assert set(re.findall(r"w\d+x#?", text)) <= set(re.findall(r"w\d+x#?", found)), text


def padded(content, size):
    return zipped(parts(content) | {"xl/sharedStrings.xml": b" " * size})


def drawn(steps, pages):
    """A PDF whose pages share one drawing."""
    stream, kids = zlib.compress(b"0 0 m\n" * steps), b" ".join(b"%d 0 R" % (4 + n) for n in range(pages))
    objects = [b"<</Type/Catalog/Pages 2 0 R>>", b"<</Type/Pages/Count %d/Kids[%s]>>" % (pages, kids)]
    objects += [b"<</Filter/FlateDecode/Length %d>>stream\n%s\nendstream" % (len(stream), stream)]
    objects += [b"<</Type/Page/Parent 2 0 R/Contents 3 0 R>>"] * pages
    body = b"".join(b"%d 0 obj\n%s\nendobj\n" % pair for pair in enumerate(objects, 1))
    return b"%PDF-1.4\n" + body + b"trailer\n<</Root 1 0 R>>\nstartxref\n1\n%%EOF"


@pytest.mark.parametrize(
    ("reader", "name", "content", "limit"),
    [
        (read_table, "a.xlsx", lambda: padded(xlsx(ROWS), 12 * 2**20), "unpacks to more than"),
        (read_table, "a.xlsx", lambda: xlsx([["Q", "A"], *[["a" * 30_000] * 2] * 150]), "unpacks to more than"),
        (read_table, "a.json", lambda: json.dumps([{f"k{n}": 1} for n in range(20_000)]), "1,000 columns"),
        (read_table, "a.json", lambda: json.dumps({f"k{n}": 1 for n in range(20_000)}), "1,000 columns"),
        (read_table, "a.json", lambda: "[" * 1000 + "]" * 1000, "100 deep"),
        (read_table, "a.csv", lambda: "Q,A" + ",x" * 2000, "1,000 columns"),
        (read_table, "a.json", lambda: json.dumps([[]] * 100_001), "100,000 rows"),
        (cases.read_rows, "a.jsonl", lambda: '{"a":' * 200 + "1" + "}" * 200, "100 deep"),
        (tasks.read_tasks, "a.gz", lambda: gzip.compress(b" " * 12 * 2**20), "unpacks to more than"),
        (read_document, "a.docx", lambda: padded(docx("a"), 12 * 2**20), "unpacks to more than"),
        (read_document, "a.pdf", lambda: drawn(10**6, 1), "unpacks to more than"),
        (read_document, "a.pdf", lambda: drawn(10**5, 50), "unpacks to more than"),
        (read_document, "a.html", lambda: "<div>" * 2000 + "a", "nested too deeply"),
        (read_document, "a.html", lambda: "<div hidden>" * 9000, "nested too deeply"),
        (read_document, "a.html", lambda: "<style>" + "p{display:block}" * 10_001, "10,000 styles"),
        (read_document, "a.html", lambda: "<p>a" * 30_000, "20,000 tags"),
        (read_document, "a.html", lambda: "<table>" + "<tr><td colspan=999 rowspan=999>a" * 99, "50,000 table cells"),
        (read_document, "a.md", lambda: ("|a" * 250 + "\n" + "|-" * 250 + "\n" + "a\n" * 250 + "\n") * 99, "cells"),
        (read_document, "a.csv", lambda: "a" * 50_000 + ",b\n" + "c,d\n" * 9000, "4,000,000 characters"),
    ],
)
def test_a_file_past_a_limit_is_refused_with_the_limit(saved, reader, name, content, limit):
    with pytest.raises(InputError, match=limit):
        reader(saved(name, content()))


@pytest.mark.parametrize("run", [" ", "\n", "#", "`", "[", "-", "\t"])
def test_a_long_run_of_one_sign_is_read(saved, read, run):
    assert "end" in read_document(saved("a.md", f"#{run * 100_000}\n\nend")).passages[-1].text
    assert read(f'Q,A\nb,"c{run * 100_000}d"') == [("b", f"c{run * 100_000}d")]


@pytest.mark.parametrize("run", [" ", "\n", "\t", "-", "1", "{", ":", "&lt;", "/*"])
def test_a_long_run_of_one_sign_in_a_page_or_a_word_file_is_read(passages, run):
    long = run * 100_000
    page = f"<style>p{{{long}}}</style><p style='{long}'>a{long}b<table><tr><td>a{long}b</table>end"
    assert passages("a.html", page)[-1][1].endswith("end")
    assert passages("a.docx", docx(f"a{long}b", "end"))[-1][1].endswith("end")


def test_a_style_for_every_element_costs_nothing(passages):
    page = f"<style>*{{display:block;font-family:{'a' * 10**6}}}</style>" + "<p>a" * 2000
    assert sum(text.count("a") for _, text in passages("a.html", page)) == 2000


@pytest.mark.parametrize(
    "page", ["<ol>" + "<li>a" * 1500, "".join(f"<p><b id={n}>a</p>" for n in range(1500))], ids="ab"
)
def test_a_page_that_leaves_its_tags_open_is_read(saved, page):
    assert sum(one.text.count("a") for one in read_document(saved("a.html", page)).passages) == 1500


def test_no_text_becomes_live_in_a_markdown_file():
    dice, readers = random.Random(0), [MarkdownIt(), MarkdownIt().enable("table")]
    live = "<img src=y onerror=2>"
    signs = [live, live, "`", "`", "``", "```", "~~~", "\n", "\n", "\r", "|", "\n|-|-|\n", "\\", "> ", "- ", "    "]
    signs += ["![a](b)", "[a]: b", "1. ", "a", "=", "&lt;"]
    known = [f"`a\n`{live}`", f"a|b\n-|-\n`a|{live}`", "> " * 30 + f"`a\n`{live}`", f"- ```\n{live}\n```\n{live}"]
    for text in [*known, *("".join(dice.choices(signs, k=9)) for _ in range(200))]:
        for reader in readers:
            reader.options["maxNesting"] = 100
            page = reader.render(f"{escaping.inert(text)}\n\n## End")
            assert "<img" not in page, text
            assert page.endswith("<h2>End</h2>\n"), text
            words = re.sub(r"</?p>|<br />", "", reader.render(escaping.literal(text)))
            assert html.unescape(words).split() == text.split()
