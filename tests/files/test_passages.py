"""A passage keeps what gives it its meaning."""

import pytest

from reflexion_ui.files.documents import read_document
from tests.files.conftest import docx, xlsx
from tests.files.test_documents import pdf


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.md", "## X200\n### Warranty\n24 months\n## X300 ##\n\n### Warranty\n\n12 months"),
        ("a.txt", "X200\n====\nWarranty\n---\n24 months\n\nX300\n====\nWarranty\n--------\n12 months"),
        (
            "a.html",
            "<style>p{}</style><h1>X200</h1><h2>Warranty</h2><p>24 <b>months</b>"
            "<h1>X300</h1><h3>Warranty</h3>12 months<script>x=1</script>",
        ),
        ("a.htm", "<table><tr><td><h1>X200</h1><h2>Warranty</h2>24 months<td><h1>X300</h1><h2>Warranty</h2>12 months"),
        ("a.docx", docx((1, "X200"), (2, "Warranty"), "24 months", (1, "X300"), (2, "Warranty"), "12 months")),
    ],
    ids=range(5),
)
def test_a_passage_carries_its_whole_path_of_headings(passages, name, content):
    assert passages(name, content) == [("X200: Warranty", "24 months"), ("X300: Warranty", "12 months")]


ROWS = [["Model", "Months"], *([f"X{n} in red. Or in blue", str(n)] for n in range(60))]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.md", "\n".join(f"| {a} | {b} |" for a, b in [ROWS[0], ["-", "-"], *ROWS[1:]])),
        ("a.csv", "\n".join(map(";".join, ROWS))),
        ("a.tsv", "\n".join(map("\t".join, ROWS))),
        ("a.html", "<table>" + "".join(f"<tr><td>{a}<td>{b}" for a, b in ROWS)),
        ("a.xlsx", xlsx(ROWS)),
        ("a.docx", docx(ROWS)),
    ],
    ids=range(6),
)
def test_rows_stay_whole_and_under_their_header(passages, name, content):
    tables = [[line.strip("| ").split(" | ") for line in text.split("\n")] for _, text in passages(name, content)]
    assert len(tables) > 1
    assert all(table[0] == ROWS[0] for table in tables)
    assert [row for table in tables for row in table[1:]] == ROWS[1:]


def test_a_cell_that_spans_rows_is_in_each(passages):
    page = "<table><tr><th>Model<th>Part<tr><td rowspan=2>X200<td>frame<br>fork<tr><td>motor</table>"
    assert passages("a.html", page) == [("", "| Model | Part |\n| X200 | frame fork |\n| X200 | motor |")]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.md", "# one\n# two\n# three\ntext", [("", "# one\n# two"), ("three", "text")]),
        ("a.md", "## C#\ntext\n### Last", [("C#", "text\n### Last")]),
        ("a.md", f"# {'long ' * 40}\ntext", [(("long " * 40).strip(), "text")]),
        ("a.md", "~~~\n# sum\nif a:\n    b()\n~~~", [("", "~~~\n# sum\nif a:\n    b()\n~~~")]),
        ("a.md", "---\ntitle: Shop\n---\ntext", [("", "---\ntitle: Shop\n---\ntext")]),
        ("a.txt", "a\xa0= 1\nb = 2", [("", "a = 1\nb = 2")]),
        ("a.html", "10<sup>6</sup>", [("", "10^6")]),
        ("a.py", "# sum\nif a:\n    b()", [("", "# sum\nif a:\n    b()")]),
        (
            "a.html",
            "<p># a_b * 2 &lt;c&gt; &amp;amp;<pre>a\\_\n b</pre>",
            [("", "# a_b * 2 <c> &amp;\n\n```\na\\_\n b\n```")],
        ),
        ("a.docx", docx("# a_b * 2 [c] *d*"), [("", "# a_b * 2 [c] *d*")]),
    ],
    ids=range(10),
)
def test_signs_and_line_breaks_are_kept(passages, name, content, expected):
    assert passages(name, content) == expected


@pytest.mark.parametrize(
    "sentence", ["这是一个很短的句子。", "This one is a rather long sentence, which was\nwrapped by an editor. "]
)
def test_a_long_paragraph_is_cut_between_sentences(passages, sentence):
    assert {text[-1] for _, text in passages("a.md", sentence * 80)} == {sentence.strip()[-1]}


@pytest.mark.parametrize(("pages", "named"), [(["a", *[""] * 9], "pages 2-10 "), (["", "a"], "page 1 ")])
def test_pages_without_text_are_named(saved, pages, named):
    assert named in read_document(saved("a.pdf", pdf(pages))).notes[0]


def test_a_documents_encoding_can_be_chosen(saved):
    document = read_document(saved("a.txt", "Łódź".encode("cp1250")), "cp1250")
    assert (document.passages[0].text, document.notes) == ("Łódź", ())
