"""Attached documents: reading them, keeping them, and citing them."""

import io
import json

import pytest
from fpdf import FPDF
from PIL import Image

from reflexion_ui import ReflexionError, ReflexionSystem, cli
from reflexion_ui.files import documents
from reflexion_ui.files.passages import PASSAGE
from tests.conftest import CORRECTION, WARRANTY

PAGES = ["Visitors park behind the café.", "The warranty on the X200 is 48 months."]


def pdf(pages, password=None):
    made = FPDF()
    made.set_font("helvetica")
    if password is not None:
        made.set_encryption(owner_password="owner", user_password=password)
    for page in pages:
        made.add_page()
        made.text(20, 20, page) if page else made.image(Image.new("RGB", (9, 9)))
    return bytes(made.output())


def test_the_default_method_cites_the_page_in_every_later_chat_until_it_is_removed(system, model, saved):
    best = system.ask(WARRANTY, documents=[saved("manual.pdf", pdf(PAGES))]).best
    assert (best.text, best.citations) == ("It is covered for 48 months.", ["manual.pdf, p. 2"])
    assert "48 months" in model.last("covers").partition("Question:")[0]
    with ReflexionSystem() as restarted:
        model.answers(PAGES[0])
        assert restarted.ask("Is there parking for guests?").best.citations == ["manual.pdf, p. 1"]
        assert restarted.ask("Hello!").best.passages == ()
        assert restarted.ask("Summarise the PDF.").best.citations
        restarted.detach("manual.pdf")
    assert system.ask(WARRANTY).best.passages == ()


def test_a_correction_outranks_a_document(system, saved):
    turn = system.ask(WARRANTY, documents=saved("manual.pdf", pdf(PAGES)))
    assert "37" in system.feedback(turn.best.id, comment=CORRECTION).answer
    assert "37" in system.ask(WARRANTY).answer


def test_a_new_version_replaces_the_old(system, saved):
    for months in (12, 48):
        system.attach(saved("terms.txt", f"The warranty on the X200 is {months} months.".encode()))
    assert [[one.text[-10:] for one in document.passages] for document in system.documents()] == [["48 months."]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_text_reads_the_same_however_it_was_saved(saved, encoding, newline):
    text = "Intro\n\n# Café\nOpen at nine.\n```\n# no heading\n```\n".replace("\n", newline)
    passages = documents.read_document(saved("a.md", text.encode(encoding))).passages
    assert [(one.place, one.text) for one in passages] == [
        ("", "Intro"),
        ("Café", "Open at nine.\n```\n# no heading\n```"),
    ]


def test_passages_are_short_and_lose_no_word(saved):
    text = "# Title\n## Part\n" + "One more sentence here. " * 90 + "\n\n" + "x" * 1200 + "\n\nEnd."
    passages = documents.read_document(saved("a.txt", text.encode())).passages
    assert max(len(one.text) for one in passages) <= PASSAGE + 1
    assert "".join(one.text for one in passages).replace(" ", "") == "".join(text.split()[4:])
    assert {one.place for one in passages} == {"Title: Part"}


def test_a_pdf_that_only_forbids_changes_is_read(saved):
    assert len(documents.read_document(saved("a.pdf", pdf(PAGES, password=""))).passages) == 2


def picture():
    content = io.BytesIO()
    Image.new("RGB", (9, 9)).save(content, "PNG")
    return content.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("scan.pdf", lambda: pdf(["", ""]), "is a scan"),
        ("locked.pdf", lambda: pdf(PAGES, password="x"), "password"),
        ("cut.pdf", lambda: pdf(PAGES)[:200], "damaged"),
        ("page.pdf", lambda: b"<html>", "not a PDF"),
        ("big.txt", lambda: b"a" * (21 * 2**20), "21.0 MB, and the limit is 20 MB"),
        ("long.txt", lambda: b"word " * 300_000, "more than 1,000,000 characters"),
        ("empty.md", lambda: b" \n", "no text"),
        ("a.docx", lambda: b"PK\x03\x04", "office file"),
        ("a.png", picture, "not text"),
    ],
)
def test_an_unusable_file_is_named_with_the_cause_and_nothing_is_kept(system, saved, name, content, message):
    with pytest.raises(ReflexionError, match=f"{name}.*{message}"):
        system.ask(WARRANTY, documents=[saved("fine.txt", b"Fine."), saved(name, content())])
    assert (system.documents(), system.summary().turns) == ([], 0)


def test_the_command_line_attaches_checks_and_cites(model, saved, capsys):
    manual, tests = saved("manual.pdf", pdf(PAGES)), saved("tests.py", b"assert f() == 1\r\n")
    assert cli.main(["ask", WARRANTY, "--document", str(manual), "--expected", "48", "--method", "critic"]) == 0
    assert "Sources: manual.pdf, p. 2" in capsys.readouterr().err
    model.answers("def f():\n    return 1")
    cli.main(["ask", "Write f.", "--tests", f"@{tests}", "--json"])
    assert json.loads(capsys.readouterr().out)["best"]["score"]["passed"]
    cli.main(["documents", "--json"])
    assert [one["name"] for one in json.loads(capsys.readouterr().out)] == ["manual.pdf"]
    assert cli.main(["documents", "--remove", "other.pdf"]) == 1


def test_pages_without_text_are_named_to_every_caller(system, saved, capsys):
    file = saved("a.pdf", pdf(["Text.", "", ""]))
    assert "pages 2-3" in system.attach(file)[0].notes[0]
    for command in (["documents", "--attach"], ["ask", "Why?", "--document"]):
        assert cli.main([*command, str(file)]) == 0
        assert "pages 2-3" in capsys.readouterr().err
    assert cli.main(["documents", "--attach", str(saved("b.txt", b"\xa3")), "--encoding", "cp1250"]) == 0
    assert system.documents()[-1].passages[0].text == "Ł"
