"""An answer loses nothing on its way to the page."""

import re

import pytest
from bs4 import BeautifulSoup
from hypothesis import given, settings
from hypothesis import strategies as st

from reflexion_ui.ui import markdown


def page(text):
    return BeautifulSoup(markdown.to_html(text), "html.parser")


def shown(text):
    """What a reader sees: no attribute, but the numbers of a list."""
    drawn = page(text)
    for item in drawn.select("li[value]"):
        item.insert(0, f"{item['value']}. ")
    for line_break in drawn.select("br"):
        line_break.replace_with("\n")
    return drawn.get_text().strip()


@pytest.mark.parametrize(
    ("text", "formulas", "seen"),
    [
        (r"\[ 3 \times 4 = 12 \] so you pay **£12**, not £15.", 1, "3\xd74=12 so you pay £12, not £15."),
        (r"\[ a=1 \] and \[ b=2 \]", 2, "a=1 and b=2"),
        ("$$a=1$$ and $$b=2$$", 2, "a=1 and b=2"),
        ("The area is:\n\\[\nA = \\pi r^2\n\\]\nDone.", 1, "The area is: A=πr2 Done."),
        (
            "1. Find the area:\n   \\[\n   A = \\pi r^2\n   \\]\n2. Double it.",
            1,
            "1. Find the area: A=πr2 2. Double it.",
        ),
        (r"So \[ x = \frac{1}{2} \] holds.", 1, "So x=12 holds."),
        ("So:\n$$\nx\n=\n5\n- 3\n$$ (by rule 2)", 1, "So: x=5\N{MINUS SIGN}3 (by rule 2)"),
        ("> \\[\n> x\n> + 1\n> \\] then", 1, "x+1 then"),
        ("$$\n\nx\n\n$$", 1, "x"),
        (r"$50% of 10$", 1, "50% of 10"),
        (r"\(\phantom{12}3\)", 1, "123"),
        (r"$x$ costs $5, and $y$ costs $6", 2, "x costs $5, and y costs $6"),
    ],
)
def test_formulas_are_drawn_with_the_words_around_them(text, formulas, seen):
    assert (len(page(text).select("math")), " ".join(shown(text).split())) == (formulas, seen)


@pytest.mark.parametrize(
    "latex",
    [
        r"\begin{aligned} a &= 1 \\ b &= 2 \end{aligned}",
        r"\begin{gathered} a=1 \\[2pt] b=2 \end{gathered}",
        r"a=1\\b=2",
    ],
)
def test_the_rows_of_a_formula_stay_apart(latex):
    assert [row.get_text() for row in page(f"$$\n{latex}\n$$").select("mtr")] == ["a=1", "b=2"]


@pytest.mark.parametrize(
    "text",
    [
        "2*3*4 = 24",
        "2**3**4, a*b*c and (1+2)*(3+4)*(5+6)",
        "Call __init__ on a_b_c, with *args and **kwargs.",
        "$5 and $10, or $5-$10",
        "5$ and 6$",
        "Set $HOME/$USER.",
        r"Open C:\Program Files\_old\*.txt or \\server\share\$x or ..\.git",
        "handlers[0](event)",
        '[1]: https://example.org/a "The title"',
        "<b>bold</b> <!-- a note --> &copy; <br>",
        "So \\[ x = \\frac{1}{",
        "$$ x = 1",
        r"$\text{a <b>c</b>}$",
        r"$\href{https://example.org}{x}$",
        "| a |\n|-|\n| x | y |",
        ">" * 200 + " deep",
    ],
)
def test_what_markdown_would_change_is_shown_as_written(text):
    assert shown(text) == text


@pytest.mark.parametrize(
    ("text", "seen"),
    [
        ('[the form](https://example.org/f "Form 7")', 'the form (https://example.org/f "Form 7")'),
        ("![a map](https://example.org/m.png)", "!a map (https://example.org/m.png)"),
        ("3. c\n7. g\n1999. z", "3. c\n7. g\n1999. z"),
        ("```python title=a.py\nx = 1", "python title=a.pyx = 1"),
        (r"\$5 and snake\_case", "$5 and snake_case"),
    ],
)
def test_addresses_titles_and_numbers_are_shown(text, seen):
    assert shown(text) == seen


def test_emphasis_is_still_drawn():
    drawn = page("**Total:** *about* _six_ (**2*3**), ***so***. 这是**重点**内容")
    assert [one.get_text() for one in drawn.select("strong")] == ["Total:", "2*3", "so", "重点"]
    assert [one.get_text() for one in drawn.select("em")] == ["about", "six", "so"]


def test_a_cell_can_break_its_line():
    cells = page("| a | b |\n|-|-|\n| x<br>y | `<br>` |").select("td")
    assert [cell.decode_contents() for cell in cells] == ["x<br/>y", "<code>&lt;br&gt;</code>"]


MARKS = [
    *'* ** _ __ ` ~~ $ $$ \\( \\) \\[ \\] \\ [ ] ( ) ! < > | & ; % # { } ^ : " = - ``` ~~~ </ <!-- -->'.split(),
    *[" ", "\n", "\n\n", "\n    ", "\n- ", "\n> ", "\n# ", "\n|-|-|\n", "\n---\n", "\n```", "\n```python\n", "]: "],
    *["](https://x.", "\\text{", "\\frac{", "\\sqrt[", "\\phantom{", "\\begin{aligned}", "\\end{aligned}"],
]
FORMS = ["@", "@", "$@$", "\\[@\\]", "\n$$\n@\n$$", "[@](@)", '[@](https://x/@ "@")', "\n[@]: @\n", "\n|@|\n|-|\n|@|@|"]
WORD = re.compile(r"ж+\d+ж|7\d+7")


@settings(max_examples=600, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from([*MARKS, *FORMS * 3, "\n@. "]), max_size=12), st.integers(0, 300))
def test_every_word_and_figure_is_shown_also_while_it_streams(parts, length):
    numbers = iter(range(100))
    text = re.sub(
        "@", lambda at: ("7{}7" if at.string[at.end() :][:1] == "." else "ж{}ж").format(next(numbers)), "".join(parts)
    )
    for answer in (text, text[:length]):
        seen = shown(answer)
        assert [word for word in WORD.findall(answer) if word not in seen] == []
