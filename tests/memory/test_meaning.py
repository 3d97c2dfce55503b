"""Whether the real embedder and the classifiers get sentences right. Each test asks for a rate over unseen cases."""

import json
import tomllib
from pathlib import Path
from statistics import mean

import pytest

from reflexion_ui.memory.classifiers import EXAMPLES, plain
from reflexion_ui.memory.editor import taught
from reflexion_ui.text import lexical

CASES = tomllib.loads(Path(__file__).with_name("meaning.toml").read_text(encoding="utf-8"))
CLASSIFIER_CASES = json.loads((Path(__file__).parents[2] / "evals/cases/classifiers.json").read_bytes())


def words_of_each_text(cases):
    if isinstance(cases, str):
        return {lexical.tokens(plain(cases))}
    nested = cases.values() if isinstance(cases, dict) else cases
    return set().union(*map(words_of_each_text, nested))


def accuracy(guess, cases):
    return mean(guess(text) == label for label, texts in cases.items() for text in texts)


@pytest.fixture
def reader(system):
    return system.memory.reader()


def test_no_case_is_a_training_example():
    later_comments = [comment for rows in CASES["later_comments"].values() for _, _, comment in rows]
    asked = CASES["recall"]["off_topic"] + [text for entry in CASES["recall"]["faq"] for text in entry["asked"]]
    cases = [CASES["reach"], CASES["comments"], CASES["questions"], later_comments, asked]
    assert words_of_each_text(cases) & words_of_each_text(EXAMPLES) == set()
    for table in ("task", "intent", "message", "request", "span", "about", "reply"):
        assert words_of_each_text(CLASSIFIER_CASES[table]) & words_of_each_text(EXAMPLES[table]) == set()


@pytest.mark.real
def test_the_reach_of_a_comment(reader):
    assert accuracy(reader.reach, CASES["reach"]) >= 0.75


@pytest.mark.real
@pytest.mark.parametrize(("method", "table"), [("kind_of_question", "task"), ("intent", "intent")])
def test_what_a_message_calls_for(reader, method, table):
    assert accuracy(getattr(reader, method), CLASSIFIER_CASES[table]) >= 0.75


@pytest.mark.real
@pytest.mark.parametrize(
    ("method", "table", "label", "least"),
    [
        ("is_follow_up", "message", "follow_up", 0.85),
        ("asks_to_forget", "request", "forget", 0.75),
        ("is_temporary", "span", "temporary", 0.8),
        ("is_about_a_document", "about", "document", 0.6),
    ],
)
def test_each_yes_or_no_about_a_text(reader, method, table, label, least):
    says_yes = getattr(reader, method)
    right = [says_yes(text) == (name == label) for name, texts in CLASSIFIER_CASES[table].items() for text in texts]
    assert mean(right) >= least


@pytest.mark.real
def test_a_comment_is_split_into_its_points(reader):
    comments = CASES["comments"]
    by_count = {0: comments["objections"], 1: comments["one_point"], 2: comments["two_points"]}
    assert accuracy(lambda comment: len(reader.points(comment, "Who wrote Emma?")), by_count) >= 0.75


@pytest.mark.real
def test_a_bare_no_answers_only_a_question_that_takes_one(reader):
    assert accuracy(lambda question: "closed" if reader.points("no", question) else "open", CASES["questions"]) >= 0.85


@pytest.mark.real
@pytest.mark.parametrize(
    ("rows", "status", "least"), [("new_answers", "superseded", 0.6), ("additions", "active", 0.9)]
)
def test_a_later_comment_supersedes_only_if_it_is_a_new_answer(system, rows, status, least):
    statuses = []
    for question, answer, comment in CASES["later_comments"][rows]:
        old = system.teach(question, answer)
        system.curation.keep(taught(question, "", comment=comment))
        statuses.append(system.memory.all()[old.id].status)
    assert mean(one == status for one in statuses) >= least


@pytest.mark.real
def test_the_vote_finds_a_faq_from_words_as_people_type_them(system):
    faq = CASES["recall"]["faq"]
    for entry in faq:
        system.teach(entry["question"], entry["answer"])

    def first_recalled(message):
        return next((lesson.question for lesson in system.recall(message, check=False)), None)

    assert accuracy(first_recalled, {entry["question"]: entry["asked"] for entry in faq}) >= 0.75
    assert accuracy(first_recalled, {None: CASES["recall"]["off_topic"]}) >= 0.85
