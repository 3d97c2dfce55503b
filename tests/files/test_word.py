"""A Word file reads as it shows."""

import pytest

from tests.files.conftest import FIXTURES, docx


def run(text, style=""):
    return f'<w:r><w:rPr>{style}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(*runs):
    return f"<w:p>{''.join(runs)}</w:p>"


def cell(text, shape=""):
    return f"<w:tc><w:tcPr>{shape}</w:tcPr>{paragraph(run(text))}</w:tc>"


def row(*cells):
    return f"<w:tr>{''.join(one if one.startswith('<') else cell(one) for one in cells)}</w:tr>"


def control(inner):
    return f"<w:sdt><w:sdtPr/><w:sdtContent>{inner}</w:sdtContent></w:sdt>"


def maths(tag, text):
    return f"<m:{tag}><m:r><m:t>{text}</m:t></m:r></m:{tag}>"


RAISED, LOWERED = (f'<w:vertAlign w:val="{one}script"/>' for one in ("super", "sub"))
BOX = "<w:r><w:pict><v:shape><v:textbox><w:txbxContent>{}</w:txbxContent></v:textbox></v:shape></w:pict></w:r>"
LINES = {
    "£25^1.": run("£25") + run("1", RAISED) + run("."),
    "10^12": run("10") + run("1", RAISED) + run("2", RAISED + "<w:b/>"),
    "1st": run("1") + run("st", RAISED),
    "H₂O": run("H") + run("2", LOWERED) + run("O"),
    "~~£60~~ £45": run("£", "<w:strike/>") + run("60 ", "<w:dstrike/>") + run("£45"),
    "45": f"<w:del><w:r><w:delText>30</w:delText></w:r></w:del><w:ins>{run('45')}</w:ins>",
    "shown": run("shown") + run("hidden", "<w:vanish/>"),
    "[here](https://example.org/book)": f'<w:hyperlink r:id="hyperlink">{run("here")}</w:hyperlink>',
    "[it](https://example.org/a)": f"<w:fldSimple w:instr='HYPERLINK \"https://example.org/a\"'>{run('it')}</w:fldSimple>",
    "beside\n\nboxed": run("beside") + BOX.format(paragraph(run("boxed"))),
    "filled in": control(run("filled in")),
    "(1)/(2)": f"<m:oMath><m:f>{maths('num', 1)}{maths('den', 2)}</m:f></m:oMath>",
    "10^(6)": f"<m:oMath><m:sSup>{maths('e', 10)}{maths('sup', 6)}</m:sSup></m:oMath>",
}


@pytest.mark.parametrize("shown", LINES)
def test_a_line_keeps_its_meaning(passages, shown):
    assert passages("a.docx", docx(paragraph(LINES[shown]))) == [("", shown)]


ROWS = {
    "| a | b | c |": control(row("a", "b", "c")),
    "| d | e | f |": row("d", control(cell("e")), "f"),
    "| a | a | c |": row(cell("a", '<w:gridSpan w:val="2"/>'), "c"),
    "| a | b | c |\n| a | e | f |": row(cell("a", '<w:vMerge w:val="restart"/>'), "b", "c")
    + control(row(cell("", "<w:vMerge/>"), "e", "f")),
    "| | b | c |": row('<w:trPr><w:gridBefore w:val="1"/></w:trPr>', "b", "c"),
    "| a | p, q; r, s | c |": row("a", f"<w:tc><w:tbl>{row('p', 'q')}{row('r', 's')}</w:tbl><w:p/></w:tc>", "c"),
    "| a | ~~£60~~ £45 | c |": row("a", f"<w:tc>{paragraph(LINES['~~£60~~ £45'])}</w:tc>", "c"),
}


@pytest.mark.parametrize("shown", ROWS)
def test_each_cell_stays_in_its_row_and_column(passages, shown):
    content = docx(f"<w:tbl>{row('A', 'B', 'C')}{ROWS[shown]}</w:tbl>")
    assert passages("a.docx", content) == [("", f"| A | B | C |\n{shown}")]


def test_headers_and_footers_fall_under_no_heading(passages):
    content = docx((1, "X200"), "24 months", header="Prices of 2027", footer="Helpline 0113")
    assert passages("a.docx", content) == [("", "Prices of 2027\n\nHelpline 0113"), ("X200", "24 months")]


@pytest.mark.parametrize("kind", ["footnote", "endnote"])
def test_a_note_and_its_mark_name_each_other(passages, kind):
    text = paragraph(run("£25"), f'<w:r><w:rPr>{RAISED}</w:rPr><w:{kind}Reference w:id="1"/></w:r>')
    note = f'<w:{kind} w:id="1">{paragraph("<w:pPr/>", run(" With VAT."))}</w:{kind}>'
    assert passages("a.docx", docx(text, **{f"{kind}s": note})) == [("", f"£25[{kind} 1]\n\n[{kind} 1] With VAT.")]


def test_a_comment_in_the_margin_is_no_part_of_the_text(passages):
    text = paragraph(run("£25"), '<w:r><w:commentReference w:id="1"/></w:r>')
    comment = f'<w:comment w:id="1" w:author="Al">{paragraph(run("Or £30?"))}</w:comment>'
    assert passages("a.docx", docx(text, comments=comment)) == [("", "£25")]


def test_the_old_format_is_read_alike(passages):
    ((_, text),) = passages("a.doc", (FIXTURES / "superscript-and-footer.doc").read_bytes())
    for part in ("Helpline 0113", "within 45 days", "~~£60~~ £45", "£25^1", "[here](https://example.org/book)"):
        assert part in text


def test_rtf_is_read(passages):
    assert passages("a.rtf", rb"{\rtf1\ansi It costs {\strike 60} 45.\par}") == [("", "It costs ~~60~~ 45.")]
