import datetime
import io
import json

import openpyxl
import pytest

from reflexion_ui import cli, models
from reflexion_ui.errors import InputError, ModelError
from reflexion_ui.files.tables import Row, read_table
from reflexion_ui.system.importing import teach_rows
from reflexion_ui.text.dates import day

PAIRS = [("When does the café open?", "At nine, or ten."), ("Price of the X200?", "1.50")]
CSV = 'question,answer\nWhen does the café open?,"At nine, or ten."\nPrice of the X200?,1.50\n'
SEMICOLONS = "Q;A\nWhen does the café open?;At nine, or ten.\nPrice of the X200?;1.50"
RECORDS = [{"prompt": question, "Response": answer} for question, answer in PAIRS]


@pytest.mark.parametrize(
    "content",
    [
        *(CSV.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252")),
        CSV.replace("\n", "\r\n"),
        CSV.replace("\n", "\r"),
        SEMICOLONS,
        SEMICOLONS.replace(" ", "\xa0"),
        f"```csv\n{CSV}```\n",
        SEMICOLONS.replace(";", "\t"),
        "sep=;\n" + SEMICOLONS,
        "Shop FAQ, 2026;\n\n" + SEMICOLONS.replace("\n", "\n;\n\n"),
        'id, Answer: ,QUESTION\n1, "At nine, or ten.", When does the café open?\n2,1.50,Price of the X200?,,',
        json.dumps(RECORDS, indent=2),
        json.dumps({"faq": RECORDS}),
        "\ufeff" + "\r\n\r\n".join(map(json.dumps, RECORDS)).replace('"1.50"', "1.50"),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, content):
    assert read(content) == PAIRS


def test_other_alphabets_in_old_encodings(read):
    pair = ("Когда открывается магазин в центре города?", "Магазин открывается в девять часов утра")
    assert read(f"question;answer\n{';'.join(pair)}".encode("cp1251")) == [pair]


def test_spreadsheet_cells_read_as_they_are_shown(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes only"])
    sheet = book.create_sheet("FAQ")
    for row in [
        ["Our FAQ"],
        [],
        ["Question", "Answer"],
        ["a", 37],
        ["b", 0.15],
        ["c", datetime.date(2026, 3, 1)],
        ["d", 501],
        ["e", "=1+1"],
    ]:
        sheet.append(row)
    sheet["B5"].number_format, sheet["B7"].number_format = "0%", "00000"
    book.save(tmp_path / "faq.xlsx")
    rows = read_table(tmp_path / "faq.xlsx").rows
    assert [row.answer for row in rows[:4]] == ["37", "15%", "2026-03-01", "00501"]
    assert rows[4] == Row("FAQ, row 8", problem="a formula has no value")


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        ("", "a.csv", "is empty"),
        ("Q,A\n", "a.csv", "no rows"),
        ("Topic,Text,Tag\na,b,c", "a.csv", "it has 'Topic', 'Text', 'Tag'"),
        ("Question,Prompt,Answer\na,b,c", "a.csv", "'Question', 'Prompt' could each be the question"),
        ('Q,A\na,"b\nc,d\n', "a.csv", "row 2 .* never closed"),
        ('{"q": "a", "a": "b"}\n{"q": oops}', "a.jsonl", "line 2"),
        (b"PK\x03\x04 cut short", "a.xlsx", "not a readable xlsx"),
        (b"\xd0\xcf\x11\xe0", "a.xls", "old or password-protected"),
    ],
)
def test_an_unusable_file_names_the_cause(read, content, name, cause):
    with pytest.raises(InputError, match=cause):
        read(content, name)


def test_columns_can_be_named(read):
    assert read("Question,Prompt,Text\na,b,c", question="prompt", answer="Text") == [("b", "c")]


def test_a_row_with_a_stray_separator_is_not_cut_short(read):
    assert "more cells" in read("Q,A\nWhen?,At nine, or ten")[0].problem


def test_rows_are_reported_and_importing_twice_adds_nothing(system):
    rows = [
        Row("row 2", "When do we open?", "At 9."),
        Row("row 3", "when do we open", "We open at 9."),
        Row("row 4", problem="the answer is empty"),
        Row("row 5", "Who is the manager?", "Ana"),
        Row("row 6", "Who is the manager?", "Bo"),
    ]
    outcomes = teach_rows(system, rows)
    assert [outcome.result for outcome in outcomes] == ["added", "added", "skipped", "added", "added"]
    assert [lesson.text for lesson in system.lessons()] == ["We open at 9.", "Bo"]

    system.teach("When do we open?", "At 10.")
    before = system.memory.all()
    assert {outcome.result for outcome in teach_rows(system, rows)} == {"skipped"}
    assert system.memory.all() == before


def test_a_failed_import_changes_nothing(system, monkeypatch):
    def fail(*_):
        raise ModelError("No network.")

    monkeypatch.setattr(models, "load_encoder", fail)
    other = type(system)()
    with pytest.raises(ModelError):
        teach_rows(other, [Row("row 2", "When do we open?", "At nine.")])
    assert other.lessons() == []


def test_the_report_shows_how_the_file_was_read(model, saved, capsys):
    file = str(saved("a.csv", "Pytanie;Odpowiedź\nGdzie?;Łódź\x1b".encode("iso8859-2")))
    assert cli.main(["import", file, "--encoding", "latin2"]) == 0
    report = capsys.readouterr().out
    for part in ("Read as iso8859-2", "Gdzie? → Łódź\ufffd", "taken in order", "row 2: added"):
        assert part in report
    cli.main(["import", file, "--encoding", "latin2", "--json"])
    shown = capsys.readouterr()
    assert [list(row) for row in json.loads(shown.out)] == [["place", "result", "question", "answer", "note"]]
    assert "iso8859-2" in shown.err
    assert cli.main(["import", str(saved("b.csv", "x,y,z\na,b,c"))]) == 1
    assert "--question-column" in capsys.readouterr().err


def test_a_pipe_is_utf_8_whatever_the_code_page(model, monkeypatch, capsys):
    def piped(content):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content), "cp1252"))
        return cli.main(["ask", "-", "--json"]), capsys.readouterr()

    assert json.loads(piped("Größe?\r\n".encode("utf-8-sig"))[1].out)["question"] == "Größe?"
    for content, cause in [(b"Gr\xf6\xdfe?", "not text in UTF-8"), (b"a" * 2**21, "1 MB")]:
        status, shown = piped(content)
        assert (status, cause in shown.err) == (1, True)


@pytest.mark.parametrize("value", ["[" * 1000, "1" * 5000, "{" + "a." * 9000], ids=["deep", "long", "dotted"])
def test_a_file_of_roles_that_python_cannot_parse_is_refused(saved, capsys, value):
    assert cli.main(["lessons", "--roles", f"@{saved('roles.toml', f'a = {value}')}"]) == 1
    assert "too long" in capsys.readouterr().err


@pytest.mark.parametrize("flag", ["--rubric", "--tests"])
def test_a_value_names_a_file_only_after_an_at_sign(saved, monkeypatch, flag):
    monkeypatch.chdir(saved("README.md", "From the file.").parent)
    for given, taken in [("README.md", "README.md"), ("missing.py", "missing.py"), ("@README.md", "From the file.")]:
        assert getattr(cli.parser().parse_args(["ask", "Why?", flag, given]), flag[2:]) == taken


@pytest.mark.parametrize(
    "written",
    [
        *["31 Jan 2024", "31 January 2024", "Jan 31, 2024", "January 31st, 2024", "31-Jan-24", "31-JAN-2024"],
        *["Wednesday, 31 January 2024", "31/01/2024", "1/31/2024", "31.1.2024", "2024/01/31", "2024-1-31"],
        *["1/31/2024 0:00", "31. Januar 2024", "31 janvier 2024", "31 de enero de 2024", "2024年1月31日", "20240131"],
    ],
)
def test_a_last_day_is_read_in_any_spelling_that_means_one_day(saved, written):
    (row,) = read_table(saved("a.csv", f'Q,A,Expires\na,b,"{written}"')).rows
    assert (row.problem, row.expires) == ("", datetime.date(2024, 1, 31))


@pytest.mark.parametrize("written", ["2027/03/04", "4 Mar 2027", "Mar 4 2027", "04-Mar-27"])
def test_a_years_place_or_a_months_name_settles_the_order(written):
    assert day(written) == datetime.date(2027, 3, 4)


@pytest.mark.parametrize(
    "written",
    [
        "03/04/2027",
        "27/03/31",
        "March 2027",
        "31 Jan",
        "2027",
        "tomorrow",
        "in 3 days 2 hours",
        "31 Feb 2027",
        "45322",
        "2027-31-03x",
        "2027-02-30",
    ],
)
def test_a_last_day_that_is_not_certain_is_never_guessed(read, written):
    assert "no clear date" in read(f"Q,A,Expires\na,b,{written}")[0].problem
