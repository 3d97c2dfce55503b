"""A PDF's tables keep their columns and headers."""

import pytest
from fpdf import FPDF

from tests.files.conftest import FIXTURES

HEADER = ["Part", "Price", "Days"]


class Numbered(FPDF):
    def footer(self):
        self.text(100, 290, f"Page {self.page_no()}")


def printed(*parts, **options):
    """Of paragraphs, tables, and None for a new page."""
    made = Numbered()
    made.set_font("helvetica")
    for part in [None, *parts]:
        if part is None:
            made.add_page()
        elif isinstance(part, str):
            made.multi_cell(0, 12, part, new_x="LMARGIN")
        else:
            with made.table(part, text_align="LEFT", **options):
                pass
    return bytes(made.output())


def parts(count):
    return [[f"Spare part {n}", "" if n % 7 == 3 else f"£{n}", str(n % 5)] for n in range(count)]


def tables(found):
    texts = (text for _, text in found if text.startswith("|"))
    return [[[cell.strip() for cell in line[1:-1].split("|")] for line in text.split("\n")] for text in texts]


@pytest.mark.parametrize(
    ("name", "row"),
    [
        ("empty-cells.pdf", "| Motor test | | | £55 |"),
        ("wrapped.pdf", "| Basic | punctures and broken spokes on any wheel | theft and damage from racing |"),
    ],
)
def test_empty_and_wrapped_cells_stay_in_their_columns(passages, name, row):
    ((_, text),) = passages(name, (FIXTURES / name).read_bytes())
    assert row in text.split("\n")


@pytest.mark.parametrize("borders", ["ALL", "HORIZONTAL_LINES", "NONE"])
@pytest.mark.parametrize("repeated", [0, 1])
def test_a_table_over_several_pages_has_its_header_in_every_passage(passages, borders, repeated):
    content = printed("Our prices.", [HEADER, *parts(80)], "Call us.", borders_layout=borders, repeat_headings=repeated)
    found = passages("a.pdf", content)
    assert all(table[0] == HEADER for table in tables(found))
    assert [row for table in tables(found) for row in table[1:]] == parts(80)
    assert (found[0], found[-1]) == (("p. 1", "Our prices."), ("p. 3", "Call us.\nPage 3"))


@pytest.mark.parametrize("count", [30, 32, 33, 35])
def test_the_last_few_rows_overleaf_have_the_header_too(passages, count):
    found = tables(passages("a.pdf", printed([HEADER, *parts(count)], repeat_headings=0)))
    assert all(table[0] == HEADER for table in found)
    assert [row for table in found for row in table[1:]] == parts(count)


@pytest.mark.parametrize(("rows", "title"), [(5, []), (28, ["Opening hours"])])
def test_a_new_table_overleaf_keeps_its_own_header(passages, rows, title):
    hours = [["Day", "From", "To"], ["Monday", "9", "17"], ["Friday", "9", "19"]]
    assert tables(passages("a.pdf", printed([HEADER, *parts(rows)], None, *title, hours)))[-1] == hours


@pytest.mark.parametrize("align", ["TOP", "MIDDLE", "BOTTOM"])
def test_a_table_without_lines_is_never_jumbled(passages, align):
    rows = [["Plan", "Covers", "Excludes"], ["Basic", "punctures and broken spokes on any wheel", "theft and damage"]]
    rows += [["Plus", "theft from a locked shed", "batteries"]]
    found = passages("a.pdf", printed(rows, borders_layout="NONE", width=100, v_align=align))
    words = " ".join(text for _, text in found).replace("|", " ").split()
    assert words == [*" ".join(cell for row in rows for cell in row).split(), "Page", "1"]


def test_a_sentence_is_whole_again_where_the_line_ended_inside_it(passages):
    page = (
        "Every bicycle that we sell comes with a two-year war-\nranty on the frame, the fork and both of the\nwheels."
    )
    [(_, text)] = passages("terms.pdf", printed(page))
    assert "a two-year warranty on the frame, the fork and both of the wheels." in text
