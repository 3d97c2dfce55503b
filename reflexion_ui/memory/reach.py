"""Infers how far a comment reaches, from its likeness to examples. The embedder carries this to other languages."""

import re

import numpy as np

from reflexion_ui.memory.index import Index
from reflexion_ui.records import Reach

# Model-written.
EXAMPLES: dict[Reach, str] = {
    "question": """No, it's 14 days. | Wrong, that was in 1987. | It is Lisbon, not Porto. | nope, 250 | Actually Maria
        runs that team. | The fee is 30 euros. | You left out the role of friction. | Right, but it also needs
        oxygen. | That's incorrect. It closes at five. | Use port 9000. | You forgot to mention the treaty. | The flag
        is --force. | It's always free for students. | We never ship on Sundays. | Mention that the ice melts first. |
        No, it's jazz. | No, it's the English language. | No, it's Python. | No, it's a short story. | It was written
        by Ana Ruiz. | Press the red button twice. | Take the second exit. | Only on weekdays. | The answer is 12. |
        That is wrong. | Not quite, try again. | Yes it does, it contains milk. | You missed that it depends on the
        temperature. | No, it's the Ministry of Health. | Multiply it by three. | It should be blue. | Keep it in the
        fridge. | That function fails on an empty list. | It must be at least eight characters long. | The long one
        is the brake cable. | No, it's physics. | Correct, and it is in Spanish. | 1962. | In 2004. | By 9:15. | Karl
        Osterhout did. | The site manager does. | No, it's the Concise Dictionary of Modern Usage. | No, it's Piet
        van Aalst. | Say that the wind plays a part too. | Also mention the drought. | No, it's the Standard Markup
        Format.""",
    "kind": """Show your working in maths problems. | When you write code, add type hints. | For recipes, give amounts
        in grams. | In chemistry questions, always state the units. | Give dates for history questions. | Use
        parameters in SQL queries. | For medical questions, tell me to see a doctor. | When translating, keep the
        formal register. | Add a docstring to every function. | End emails with kind regards. | Poems should rhyme. |
        Always include tax when you quote a price. | For travel tips, mention the cost. | Explain each step when
        solving equations. | In legal questions, name the statute. | Whenever I ask about sport, give the score. |
        Round money to two decimals in calculations. | Summaries should be three bullet points. | Always give the
        formula first in this kind of problem. | For questions like this, include an example. | Use metric units
        for distances. | Write shell commands for Linux. | Use tabs in JavaScript code.""",
    "always": """Be brief. | Always answer in French. | Too long, I want shorter replies. | Stop apologising. | Never
        use emojis. | Call me Sam. | Use British spelling. | From now on, reply in one sentence. | Be more formal. |
        Don't use jargon. | I prefer bullet points. | Skip the introduction and get to the point. | Give longer, more
        detailed answers. | Use simple words. | Always be friendly. | Don't repeat my question. | End every reply with
        a summary. | Please be less wordy in future. | No Markdown in your responses. | Talk to me like an expert. |
        If you don't know, say so. | Keep every response under 50 words. | Reply in Spanish. | Answer in plain
        English. | Less text please. | That's too wordy. | Make it shorter. | No lists. | Don't use headings. |
        Refer to me by my first name. | Write in lower case. | More detail please.""",
}
MARGIN = 0.2  # a fact taken for a rule would reach questions that it has no business in
RIDGE = 0.3
# To the embedder, "Answer in German." is much like "No, it's German."
NAMES_A_LANGUAGE = re.compile(
    r"(please |bitte )?(answer|reply|respond|speak|antworte|réponds|responde)\w* (\w+ ){0,2}(in|auf|en) "
    r"[^\W\d]+(,? (please|bitte))?\W*",
    re.IGNORECASE,
)


def infer(index: Index, comment: str) -> Reach:
    if NAMES_A_LANGUAGE.fullmatch(comment):
        return "always"
    labelled = [(" ".join(text.split()), reach) for reach, texts in EXAMPLES.items() for text in texts.split("|")]
    known = index.vectors([text for text, _ in labelled])
    labels = np.array([[reach == other for other in EXAMPLES] for _, reach in labelled], dtype=float)

    def kernel(vectors: np.ndarray) -> np.ndarray:
        return np.exp(index.similarity(vectors @ known.T) - 1)

    weights = np.linalg.solve(kernel(known) + RIDGE * np.eye(len(known)), labels)
    fact, kind, always = (kernel(index.vectors([comment])) @ weights)[0]
    if kind + always < fact + MARGIN:
        return "question"
    return "kind" if kind >= always else "always"
