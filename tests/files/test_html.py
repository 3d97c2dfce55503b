"""A web page reads as a browser shows it."""

import pytest

from reflexion_ui.files.documents import read_document

STYLES = (
    "<style>/* was: */ .old { color: red; text-decoration: line-through } p .gone, .gone{display:none!important}"
    "@media print { p, td { display: none } } a:hover { display: none }</style>"
    "<style media=print>p, td { display: none }</style>"
)


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        *((f"<{tag}>£60</{tag}> £45", "~~£60~~ £45") for tag in ("s", "del", "strike", "S")),
        ('<span style="TEXT-DECORATION: underline line-through">£60 </span>£45', "~~£60~~ £45"),
        ('<font style="text-decoration-line:line-through">£60</font> £45', "~~£60~~ £45"),
        ("<b class=old>£60</b> £45", "~~£60~~ £45"),
        ("<s>old<br>£60</s> £45", "~~old £60~~ £45"),
        ("<del><span>£</span><s>60</s></del> £45", "~~£60~~ £45"),
        ("<span hidden>£60</span>£45", "£45"),
        ('<i style="display: none">£60</i>£45', "£45"),
        ('<span style="visibility:hidden">£60</span>£45', "£45"),
        ("<span class=gone>£60</span>£45", "£45"),
        ('<span class=gone style="display:inline !important">£45</span>', "£45"),
        ("<button aria-controls=a>Price?</button> <span id=a hidden>£45</span>", "Price? £45"),
        ("£25<sup>1</sup> H<sub>2</sub>O 2<sup>n+1</sup>", "£25^1 H₂O 2^(n+1)"),
        ('£25<span style="vertical-align:super">1</span>', "£25^1"),
        (
            '<a href="https://example.org/a_b?c=1&amp;d">Click <b>here</b></a>',
            "[Click here](https://example.org/a_b?c=1&d)",
        ),
        ('<a href="/our forms.pdf"><img alt="Forms"></a>', "[Forms](/our%20forms.pdf)"),
        ('<a href="mailto:a@example.org">a@example.org</a> <a href="#top">Top</a>', "a@example.org Top"),
    ],
)
def test_text_keeps_its_meaning_in_a_paragraph_and_in_a_cell(passages, written, shown):
    assert passages("a.html", f"{STYLES}<p>{written}") == [("", shown)]
    assert passages("a.html", f"{STYLES}<table><tr><th>A<tr><td>{written}</table>") == [("", f"| A |\n| {shown} |")]


@pytest.mark.parametrize(
    ("rows", "shown"),
    [
        ("<tr hidden><td>x<td>y<tr><td>a<td>b", "| a | b |"),
        ("<tr><td>a<td class=gone>x<td>b", "| a | b |"),
        ("<tr><td style='visibility:hidden'>x<td>b", "| | b |"),
        ("<tr class=old><td>a<td>b", "| ~~a~~ | ~~b~~ |"),
        ("<tr><td colspan=2 rowspan=2>a<tr>", "| a | a |\n| a | a |"),
        ("<tr><td><h3>a</h3>b<td><table><tr><td>c<td>d</table>", "| a b | c, d |"),
    ],
)
def test_each_cell_stays_in_its_row_and_column(passages, rows, shown):
    assert passages("a.html", f"{STYLES}<table><tr><th>A<th>B{rows}</table>") == [("", f"| A | B |\n{shown}")]


def test_a_header_of_two_rows_is_in_every_passage(passages):
    header = "<tr><th rowspan=2>Model<th colspan=2>Warranty<tr><th>Frame<th>Motor"
    found = passages("a.html", f"<table>{header}{'<tr><td>X200<td>60 months<td>24 months' * 40}</table>")
    assert len(found) > 1
    assert all(text.startswith("| Model | Warranty | Warranty |\n| Model | Frame | Motor |\n") for _, text in found)


def test_a_link_around_a_heading_and_its_text_keeps_them_apart(passages):
    assert passages("a.html", "<a href=/x200><h2>X200</h2><p>24 months</p></a>") == [("[X200](/x200)", "24 months")]


def test_a_table_that_lays_out_a_page_keeps_its_headings(passages):
    page = f"<table><tr><td>Menu<tr><td><h1>X200</h1>{'It lasts. ' * 60}</table>"
    assert {place for place, _ in passages("a.html", page)} == {"", "X200"}


def test_a_page_is_known_by_its_start_and_its_title_stands_apart(passages):
    assert passages("saved", "<!DOCTYPE html><title>Prices</title>£45") == [("", "Prices\n\n£45")]


def test_hidden_text_is_named(saved):
    assert "“£60”" in read_document(saved("a.html", "<p hidden>£60<p>£45")).notes[0]
