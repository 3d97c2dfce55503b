"""A workbook reads as it shows."""

import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.styles import Font

from reflexion_ui.files.documents import read_document
from reflexion_ui.files.tables import read_table
from tests.files.conftest import FIXTURES, xlsx


def test_links_and_strikes_as_excel_saves_them(read):
    assert [answer for _, answer in read((FIXTURES / "link.xlsx").read_bytes())] == [
        "[Click here](https://example.org/returns)",
        "[Download it](https://example.org/manual.pdf)",
    ]
    assert [answer for _, answer in read((FIXTURES / "strike.xlsx").read_bytes())] == ["It costs ~~£60~~ £45", "£30"]


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        (CellRichText("£25", TextBlock(InlineFont(vertAlign="superscript"), "1")), "£25^1"),
        (CellRichText("H", TextBlock(InlineFont(vertAlign="subscript"), "2"), "O"), "H₂O"),
        (CellRichText(TextBlock(InlineFont(strike=True), "£60 "), TextBlock(InlineFont(b=True), "£45")), "~~£60~~ £45"),
        ('=HYPERLINK("https://example.org/a","The ""A"" form")', '[The "A" form](https://example.org/a)'),
        ('=HYPERLINK("https://example.org/" & $C2, A2)', "[Form?](https://example.org/7)"),
        ('=HYPERLINK("https://example.org/a")', "https://example.org/a"),
        ('=HYPERLINK("#Prices!A1","Prices")', "Prices"),
    ],
)
def test_a_cell_keeps_its_meaning(read, value, shown):
    assert read(xlsx([["Q", "A", "Id"], ["Form?", value, 7]])) == [("Form?", shown)]


def test_a_link_that_cannot_be_worked_out_is_not_taught_without_its_address(read):
    assert "works out its link" in read(xlsx([["Q", "A"], ["a", '=HYPERLINK(LOWER(C2),"here")']]))[0].problem


@pytest.mark.parametrize("struck", ["A3", "B3"])
def test_a_row_that_is_struck_out_is_not_taught(read, struck):
    rows = [["Q", "A"], ["Price?", 45], ["Price?", 60]]
    kept, skipped = read(xlsx(rows, lambda sheet: setattr(sheet[struck], "font", Font(strike=True))))
    assert (kept, skipped.problem) == (("Price?", "45"), "it is struck out")


def test_a_document_shows_struck_and_merged_cells(passages):
    def style(sheet):
        sheet["B3"].font, sheet["B3"].number_format = Font(strike=True), "£0"
        sheet.merge_cells("A1:C1")
        sheet.merge_cells("B4:C4")

    content = xlsx([["Prices"], ["Model", "Frame", "Motor"], ["Roam", 60, 45], ["Dart", "free"]], style)
    table = "Model | Frame | Motor\nRoam | ~~£60~~ | 45\nDart | free | free"
    assert passages("a.xlsx", content) == [("Sheet", "Prices"), ("Sheet", table)]


def test_what_is_hidden_is_left_out_and_named(saved):
    def hide(sheet):
        sheet.row_dimensions[3].hidden = True
        sheet.column_dimensions.group("B", "C", hidden=True)
        (old := sheet.parent.copy_worksheet(sheet)).title = "Old"
        old.sheet_state = "hidden"

    file = saved("a.xlsx", xlsx([["Q", "A", "Cost", "A"], ["Price?", 50, 9, 45], ["Price?", 70, 9, 60]], hide))
    table, document = read_table(file), read_document(file)
    assert [(row.question, row.answer) for row in table.rows] == [("Price?", "45")]
    assert [one.text for one in document.passages] == ["Q | A\nPrice? | 45"]
    assert table.notes == document.notes
    assert "the sheet 'Old'; column B; column C; row 3" in table.notes[0]


def test_a_merged_cell_shows_though_its_first_row_is_hidden(read):
    def hide(sheet):
        sheet.merge_cells("B2:B3")
        sheet.row_dimensions[2].hidden = True

    assert read(xlsx([["Q", "A"], ["a", "b"], ["c"]], hide)) == [("c", "b")]
