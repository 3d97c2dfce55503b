"""Turns a formula in LaTeX into safe MathML, unless that would leave any of it out."""

import re

import nh3
from latex2mathml import commands
from latex2mathml.converter import convert
from markupsafe import Markup

from reflexion_ui.text.strings import holds_all_of, normal_form

TAGS = set(
    """math menclose mfrac mi mn mo mover mpadded mroot mrow mspace msqrt mstyle msub msubsup msup mtable
    mtd mtext mtr munder munderover""".split()
)
ATTRIBUTES = set(
    "accent columnalign display displaystyle fence form linethickness mathvariant notation stretchy width".split()
)
DEFINITIONS = (commands.NEWCOMMAND, commands.NEWENVIRONMENT, commands.DEF)  # a few can expand to millions
ROWS = re.compile(r"(\\begin|\\end)\{(?:aligned|gathered|gather\*?|eqnarray\*?)\}")  # the converter lacks these
ROW_GAP = re.compile(r"\\\\\[[\d.]+(?:pt|em|ex|mm)\]")
# To LaTeX, a percent sign begins a comment, and a space between two words is nothing.
UNSEEN = re.compile(
    r"""\\text[a-z]*\{[^{}]*\} | \\[a-zA-Z]+\s* | \\.
    | (?P<sign> % | (?<=[^\W_]{2})\ (?=[^\W_]) | (?<=[^\W_]|[%,])\ (?=[^\W_]{2}) )""",
    re.VERBOSE,
)
COMMAND = re.compile(r"\\(?:begin\{array\}|begin|end|color|textcolor)\{[^{}]*\}|\\[a-zA-Z]+|\\.")


def to_mathml(latex: str, display: bool) -> str:
    """Empty if it is to be shown as written."""
    if any(one in latex for one in DEFINITIONS):
        return ""
    latex = ROW_GAP.sub(r"\\\\", ROWS.sub(r"\1{align*}", latex))
    latex = UNSEEN.sub(lambda found: "\\" + found[0] if found["sign"] else found[0], latex)
    try:
        mathml = convert(latex, display="block" if display else "inline")
        if 'linebreak="newline"' in mathml:  # browsers break lines only between the rows of a table
            mathml = convert(rf"\displaylines{{{latex}}}", display="block" if display else "inline")
    except Exception:  # the converter has no error class of its own, and models write any LaTeX
        return ""
    mathml = nh3.clean(mathml, tags=TAGS, attributes={"*": ATTRIBUTES})  # \text{} passes markup through
    shown = Markup(mathml).striptags()
    said, shown = (normal_form("NFKC", text) for text in (COMMAND.sub("", latex), shown))
    return mathml if holds_all_of(shown, said) else ""
