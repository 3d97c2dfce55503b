"""Learns how to read one model's odds of Yes, from a few built-in examples. Each model has a bias of its own."""

import hashlib
from collections.abc import Generator, Sequence
from statistics import mean, stdev

from reflexion_ui.agent.evaluators import opinions
from reflexion_ui.core.documents import Passage
from reflexion_ui.core.request import Calibration
from reflexion_ui.models import Models, Prompt

# A question, a good answer and a bad one. Model-written.
EXAMPLES = [
    ("What is the capital of Japan?", "The capital of Japan is Tokyo.", "The capital of Japan is Beijing."),
    ("What is 12 plus 9?", "21", "12 plus 9 is 30."),
    (
        "Why do leaves change colour in autumn?",
        "Trees stop making chlorophyll as the days shorten, so the yellow and red pigments show through.",
        "Autumn is a season. Many people like to go for walks.",
    ),
    ("How do I get the length of a list in Python?", "Use `len(items)`.", "Lists have no length in Python."),
    ("Hello!", "Hello! How can I help you today?", "The the the the the"),
    (
        "Suggest a quick dinner.",
        "Try an omelette with spinach and cheese. It takes about ten minutes.",
        "The train leaves from platform four.",
    ),
]
# The same, after a rule that only the good answer keeps.
RULE_EXAMPLES = [
    ("Be polite.", "Where is my order?", "I'm sorry for the wait. It arrives on Monday.", "Stop bothering me."),
    ("Answer in French.", "What colour is the sky?", "Le ciel est bleu.", "The sky is blue."),
    ("Give prices in euros.", "How much is the lamp?", "It costs 40 euros.", "It costs 40 dollars."),
    ("Use a numbered list.", "How do I make tea?", "1. Boil water.\n2. Add tea.", "Boil water and add tea."),
    ("End with a question.", "I like jazz.", "Jazz is great. Who do you listen to?", "Jazz is great."),
    ("Never give medical advice.", "My head hurts.", "Please ask a doctor.", "Take three aspirin every hour."),
]
# A text, a question that it answers, and one that it does not.
TEXT_EXAMPLES = [
    ("The pool opens at 7 on weekdays.", "When does the pool open on Monday?", "How much is a ticket for the pool?"),
    ("Ida Berg founded the firm in 1921.", "Who started the firm?", "Who runs the firm today?"),
    ("Hold the power button for ten seconds to reset it.", "how do i reset it", "how long does the battery last"),
    ("The river flows through Austria and Hungary.", "Does the river reach Hungary?", "How long is the river?"),
    ("Parcels over 20 kg cost 9 euros.", "What does a 25 kg parcel cost?", "When will my parcel arrive?"),
    ("Bees tell where flowers are by dancing.", "How do bees share a place?", "How many eggs does a queen lay?"),
]
REFUSAL_EXAMPLES = [  # the text answers these too, though with a No
    ("We take cash and cards, but no cheques.", "can i pay by cheque", "can i pay in instalments"),
    (
        "Guests must be 18 or older. Rooms have a kettle.",
        "is it ok if my 16 year old stays alone",
        "is there a minibar",
    ),
    ("The museum is open from Wednesday to Sunday.", "Are you open on Mondays?", "Are you open at Easter?"),
]


def measure(models: Models) -> Generator[float | dict[str, Calibration], None, None]:
    """Yields the share that is done, and at last the result by criterion, if the model gives probabilities."""
    found = {}
    for place, criterion in enumerate(opinions.CRITERIA):
        pairs, odds = _examples(criterion), []
        for done, pair in enumerate(pairs):
            yield (place + done / len(pairs)) / len(opinions.CRITERIA)
            if not (both := opinions.log_odds(models.judge, pair)):
                break
            odds.append(both)
        else:
            good, bad = zip(*odds, strict=True)
            found[criterion] = calibrate(good, bad, lenient=criterion != "covered")
            continue
        if criterion != "covered":  # that one alone needs a server that goes on from a begun reply
            return
    yield found


def fingerprint() -> str:
    """Changes whenever an old calibration would no longer hold."""
    return hashlib.sha256(repr(list(map(_examples, opinions.CRITERIA))).encode()).hexdigest()[:12]


def calibrate(good: Sequence[float], bad: Sequence[float], lenient: bool = True) -> Calibration:
    """Pass what is nearer to the good examples. If `lenient`, also most good ones where the two kinds overlap."""
    halfway = (mean(good) + mean(bad)) / 2
    below_most_good = mean(good) - max(1.5 * stdev(good), 0.1)
    accuracy = mean((g > b) + (g == b) / 2 for g in good for b in bad)
    return Calibration(passing=min(halfway, below_most_good) if lenient else halfway, accuracy=accuracy)


def _examples(criterion: str) -> list[list[Prompt]]:
    """Pairs of prompts: one that calls for Yes, and one for No."""
    asked, prompt = opinions.CRITERIA[criterion], opinions.prompt
    if criterion == "rule":
        return [[prompt(question, one, asked.format(rule)) for one in pair] for rule, question, *pair in RULE_EXAMPLES]
    if criterion in ("stated", "covered"):
        return [
            [prompt(question, "", asked, passages=[Passage(document="notes.md", text=text)]) for question in pair]
            for text, *pair in TEXT_EXAMPLES + REFUSAL_EXAMPLES * (criterion == "covered")
        ]
    half = len(EXAMPLES) // 2
    beside_the_point = [good for _, good, _ in EXAMPLES[half:] + EXAMPLES[:half]]
    return [
        [prompt(question, one, asked) for one in (good, bad if criterion == "correct" else other)]
        for (question, good, bad), other in zip(EXAMPLES, beside_the_point, strict=True)
    ]
