"""A table is read rightly, or refused."""

import datetime
import json

import pytest
from openpyxl.styles import Font

from reflexion_ui.errors import InputError, UnknownColumns
from reflexion_ui.files import ENCODINGS
from reflexion_ui.files.tables import read_table
from tests.files.conftest import xlsx


@pytest.mark.parametrize(
    ("encoding", "pair"),
    [
        ("cp1250", ("Jaka jest gwarancja?", "Dwadzieścia cztery miesiące")),
        ("cp1254", ("Garanti süresi nedir?", "Yirmi dört ay, değişim için başvurun")),
        ("cp1252", ("Größe?", "Für alle")),
        ("cp1252", ("How much?", "€45")),
        ("cp1252", ("Where?", "At the café")),
        ("gb18030", ("保修期多久", "二十四个月")),
        ("cp932", ("保証期間はどのくらいですか", "二十四か月です")),
    ],
)
def test_a_guessed_encoding_is_named(saved, encoding, pair):
    table = read_table(saved("a.csv", f"question;answer\n{';'.join(pair)}".encode(encoding)))
    assert [(row.question, row.answer) for row in table.rows] == [pair]
    assert ";".join(pair).encode(encoding).decode(table.encoding) == ";".join(pair)


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_chosen_encoding_is_used(saved, encoding):
    text = "é ś ğ ж λ ש ع ก 保 한".encode(encoding, "ignore").decode(encoding).strip()
    table = read_table(saved("a.csv", f"Q,A\nb,{text}".encode(encoding)), encoding=encoding)
    assert (table.rows[0].answer, table.encoding, table.notes) == (text, encoding, ())


@pytest.mark.parametrize(("encoding", "cause"), [("klingon", "no encoding"), ("hex", "no enc"), ("utf-8", "not text")])
def test_an_encoding_that_does_not_fit_is_refused(read, encoding, cause):
    with pytest.raises(InputError, match=cause):
        read("Q,A\nCafé?,Oui".encode("cp1252"), encoding=encoding)


@pytest.mark.parametrize("separator", "\t;,|")
@pytest.mark.parametrize(
    "pairs",
    [
        [("Which?", '"Best in class'), ("Colour?", "Red"), ("Size?", '27"')],
        [("Which?", '"Best" in class'), ("Size?", '27" or 32"')],
    ],
)
def test_bare_quotation_marks_are_text(read, separator, pairs):
    assert read("\n".join(map(separator.join, [("Q", "A"), *pairs]))) == pairs


def test_a_cell_of_several_lines_stays_whole_beside_a_bare_quotation_mark(read):
    assert read('Q\tA\na\t"open\nb\t"one\ntwo"\n') == [("a", '"open'), ("b", "one\ntwo")]
    assert read('Q,A\na,"Hello, Ana\nBye, Bo"\n') == [("a", "Hello, Ana\nBye, Bo")]


@pytest.mark.parametrize(
    "content",
    [
        "问题,答案\nWhen?,9\n",
        "Our FAQ\n\nPytanie;Odpowiedź;;\nWhen?;9;;\n",
        "Answer\tVraag\n9\tWhen?",
        "When?,9",
        "| Soru | Cevap |\n|:--|--|\n| When? | 9 |",
        '[{"问题": "When?", "答案": 9}]',
        '{"When?": 9}',
        xlsx([["Title"], [None, "Вопрос", "Ответ"], [None, "When?", 9]]),
    ],
    ids=range(8),
)
def test_two_columns_are_taken_in_order_and_that_is_said(saved, content):
    table = read_table(saved("faq", content))
    assert [(row.question, row.answer) for row in table.rows] == [("When?", "9")]
    assert "two columns, taken in" in table.notes[0]


@pytest.mark.parametrize("header", ["Id,Topic,Text", "Question,Prompt,Answer", "Q,A,A", ",Frage,", "#,C,C#", "x,x,x"])
def test_columns_that_cannot_be_told_are_offered_by_names_that_work(read, header):
    content = f"{header}\na,b,c\n".replace(",Frage,", ",Frage,Text")
    with pytest.raises(UnknownColumns) as unknown:
        read(content)
    first, second, third = unknown.value.columns
    assert read(content, question=third, answer=first) == [("c", "a")]
    assert read(content, question=second, answer=third) == [("b", "c")]


@pytest.mark.parametrize("names", [{"question": "Nope"}, {"question": "A", "answer": "A"}])
def test_a_wrong_name_is_never_passed_over(read, names):
    with pytest.raises(UnknownColumns):
        read("Q,A\na,b", **names)


@pytest.mark.parametrize(
    "content",
    ["sep=;\nQ;A\na;b\nc;d", "Q,A\na,b\nq,a\nc,d", '{"Q": "a", "A": "b"}\n{"q": "c", "a ": "d"}'],
    ids=["Excel's hint", "a repeated header", "keys spelt two ways"],
)
def test_only_the_rows_of_a_table_are_taught(read, content):
    assert read(content) == [("a", "b"), ("c", "d")]


def test_prose_is_no_table(read):
    with pytest.raises(InputError, match="no question and answer columns"):
        read("Hello, world\nWe sell bikes.\nWe mend them too.")


def test_one_record_with_a_list_in_it_is_no_wrapper(read):
    assert read(json.dumps({"question": "a", "answer": "b", "sources": [{"url": "c", "title": "d"}]})) == [("a", "b")]


def test_json_values_are_taught_as_written(read):
    values = ["1" * 5000, "1.50", "1e400", "true"]
    assert read("\n".join(f'{{"q": "a", "a": {one}}}' for one in values)) == [("a", one) for one in values]


SHOWN = [
    (12.5, '0.0"%"', "12.5%"),
    (0.125, "0.0%", "12.5%"),
    (0.004, "$0.0000", "$0.0040"),
    (5, '"R$" 0.00', "R$ 5.00"),
    (5, "R$ 0.00", "R$ 5.00"),
    (5, r"[$R$-416]\ 0.00", "R$ 5.00"),
    (1234.5, "#,##0.00 €", "1,234.50 €"),
    (-5, "£0.00;[Red]-£0.00", "-£5.00"),
    (24, '0 "months"', "24 months"),
    (24, 'General" kg"', "24 kg"),
    (1.005, "0.00", "1.01"),
    (1.5, "# ?/?", "1 1/2"),
    (1_500_000, '0.0,,"M"', "1.5M"),
    (12345.678, "0.00E+00", "1.23E+04"),
    (5551234567, "(###) ###-####", "(555) 123-4567"),
    (0.1234567890123, "General", "0.1234567890123"),
    (0, "General", "0"),
    (0, "0.0", "0.0"),
    (datetime.timedelta(hours=36), "[h]:mm:ss", "36:00:00"),
    (datetime.time(9, 30), "h:mm", "09:30"),
    ("one_x000D_\ntwo", "@", "one\ntwo"),
]


def test_a_number_reads_as_its_format_shows_it(read):
    def style(sheet):
        for (cell,), (_, code, _) in zip(sheet[f"B2:B{sheet.max_row}"], SHOWN, strict=True):
            cell.number_format = code

    content = xlsx([["Q", "A"], *([code, value] for value, code, _ in SHOWN)], style)
    assert read(content) == [(code, shown) for _, code, shown in SHOWN]


def test_far_cells_and_merges_cost_nothing(read, capped):
    def spread(sheet):
        sheet["B1048576"].font = sheet["XFD9"].font = Font(bold=True)
        sheet.merged_cells.add("B2:B1000000")

    assert read(xlsx([["Q", "A"], ["a", "b"], ["c"]], spread)) == [("a", "b"), ("c", "b")]


def test_a_sheet_that_is_left_out_is_named(saved):
    table = read_table(
        saved("a.xlsx", xlsx([["Q", "A"], ["a", "b"]], lambda s: s.parent.create_sheet("Old").append(["x", "y"])))
    )
    assert (len(table.rows), table.encoding) == (1, "")
    assert "'Old' was left out" in table.notes[0]


def test_a_column_of_last_days_is_never_taken_for_the_questions(read):
    with pytest.raises(InputError, match="has no question and answer columns"):
        read("Answer,Expires\nAt nine.,2027-03-31\n")
