"""Each method is a recipe for the one loop."""

import pickle

import pytest

from reflexion_ui import ReflexionError, ReflexionSystem
from reflexion_ui.agent.methods import METHODS
from reflexion_ui.agent.tools import games
from reflexion_ui.core.events import Working
from reflexion_ui.models import ModelInfo
from tests.conftest import CORRECTION, REWORDED, WARRANTY

SUM = "What is 123 times 456?"
PROGRAM = "\nprint(123 * 456)\n```\nThat is all."


def titles(attempt):
    return [step.title for step in attempt.steps]


@pytest.fixture
def manual(system, tmp_path):
    text = "# Warranty\nThe X200 is covered for 48 months.\n# Parking\nVisitors park behind the bakery."
    (tmp_path / "manual.md").write_text(text)
    system.attach(tmp_path / "manual.md")


@pytest.mark.parametrize("method", METHODS)
def test_every_method_takes_a_correction_shares_the_memory_and_counts_its_cost(system, model, method):
    events = list(system.ask_stream(WARRANTY, method=method))
    assert pickle.loads(pickle.dumps(events)) == events
    turn = system.feedback(events[-1].turn.best.id, comment=CORRECTION)
    assert "37" in turn.answer
    assert all(attempt.cost.read and attempt.cost.written and attempt.cost.seconds for attempt in turn.attempts)
    for other in {method, "reflexion"}:
        later = system.ask(REWORDED, method=other)
        assert "37" in later.answer
        assert later.best.saw.lessons == (system.lessons()[0].id,)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_stops_at_any_event_and_leaves_a_sound_turn(system, model, manual, method):
    system.preferences.change(max_attempts=2)
    model.answers(*["No."] * 10_000)
    model.doubts("No.")
    total = len(list(system.ask_stream(WARRANTY, method=method)))
    for after in range(1, total - 1, 2):
        run = system.ask_stream(WARRANTY, method=method)
        for _ in range(after):
            next(run)
        run.stop()
        asked = len(model.everything())
        turn = run.finish()
        assert len(model.everything()) == asked
        assert system.turn(turn.id) == turn
        assert all(attempt.text or attempt.steps for attempt in turn.attempts)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_keeps_to_its_budget_and_to_a_small_context(system, model, manual, method):
    model.info = ModelInfo("scripted", "", "CPU", 256)
    system.preferences.change(token_budget=70, max_tokens=30, max_attempts=10)
    model.answers(*[" ".join(f"w{n}" for n in range(50))] * 40)
    turn = system.ask(WARRANTY, method=method, expected="never")
    assert 0 < turn.cost.written <= 70
    assert turn.answer


@pytest.mark.parametrize("method", ["critic", "react", "team"])
def test_choices_are_read_from_text_where_there_are_no_probabilities(system, model, method):
    model.gives_probabilities = False
    model.replies["react"] += ["Sum.", "Python, then finish", "Done.", "finish"]
    model.replies["router"] += ["The reasoner, then the writer", "writer"]
    model.replies["program"].append(PROGRAM)
    assert "56088" in [step.text for step in system.ask(SUM, method=method, max_attempts=1).best.steps]


def test_self_refine_revises_even_a_draft_that_the_judge_likes(system, model):
    model.answers("Draft.", "Better.")
    model.replies["reflector"].append("Too short.")
    turn = system.ask("Write a poem.", method="self-refine")
    assert "Critique" in model.last("reflector")
    assert "wrong" not in model.last("reflector")
    assert "Too short." in model.last("actor")
    assert [attempt.text for attempt in turn.attempts] == ["Draft.", turn.answer] == ["Draft.", "Better."]


def test_critic_revises_on_what_a_program_gives(system, model):
    model.answers("It is 56,000.", "It is 56,088.")
    model.replies["program"].append(PROGRAM)
    turn = system.ask(SUM, method="critic")
    assert titles(turn.attempts[0]) == ["Python", "Result"]
    assert "56088" in model.last("reflector")
    assert "56088" in model.last("actor")
    assert "56,000" not in model.last("actor")
    assert (turn.answer, turn.best.verified, system.lessons()) == ("It is 56,088.", False, [])


def test_critic_revises_on_what_the_documents_say(system, model, manual):
    model.answers("A year.", "48 months.")
    model.verdicts["supports", "A year."] = False
    turn = system.ask(WARRANTY, method="critic")
    assert "[manual.md, Warranty] The X200 is covered for 48 months." in turn.attempts[0].steps[0].text
    assert "covered for 48 months" in model.last("reflector")


def test_react_thinks_acts_and_observes_and_each_step_streams(system, model, manual):
    model.replies["react"] += ["I must look.\nAction: nonsense", "X200 warranty", "Now a sum.", "Done."]
    model.replies["program"].append("\n48 / 12\n```")
    model.chooses("search", "python", "finish")
    events = list(system.ask_stream("How many years is the X200 covered?", method="react"))
    best = events[-1].turn.best
    assert titles(best) == ["Thought", "Search", "Found", "Thought", "Python", "Result", "Thought"]
    assert best.steps[0].text == "I must look."
    assert "Observation: 4.0" in model.last("react")
    assert "48 months" in model.last("program")
    assert "4.0" in model.last("actor")
    assert best.citations == ["manual.md, Warranty"]
    assert {e.title for e in events if isinstance(e, Working) and e.text} >= {"Thought", "Search", "Python"}


def test_going_in_circles_or_past_the_limit_fails_and_the_reflector_reads_it_all(system, model):
    system.preferences.change(max_steps=3)
    model.replies["program"] += [f"\nprint({n})" for n in (1, 1, 2, 3, 4)]
    model.replies["reflector"] += ["I went in circles.", "I took too long."]
    model.chooses(*["python"] * 5)
    first, second, third = system.ask(SUM, method="react").attempts
    assert "same action" in first.score.reason
    assert "step limit" in second.score.reason
    for seen in ("I went in circles.", "print(2)", "print(4)"):
        assert seen in model.last("reflector")
    assert "I took too long." in model.last("react")
    assert not third.doubtful


@pytest.mark.skipif(not games.available(), reason="TextWorld has no build for this system")
@pytest.mark.slow
def test_a_game_is_scored_by_the_game_and_the_heuristics(system, model):
    import textworld

    with games.playing(2) as game:
        walkthrough = textworld.Game.load(games._made(2).replace(".z8", ".json")).walkthrough
        assert walkthrough[0] in game.commands
    system.preferences.change(max_steps=1)
    lost = system.ask("Win the game.", game=2, max_attempts=1)
    system.preferences.change(max_steps=6)
    assert (lost.method, lost.best.verified) == ("react", False)
    assert {score.evaluator for score in lost.best.scores} == {"game", "heuristics"}
    model.gives_probabilities = False
    model.replies["player"] += [said for command in walkthrough for said in (" go on", command)]
    won = system.feedback(lost.best.id, comment="Read the goal.").best
    assert (won.text, won.score.value, won.verified) == (", ".join(walkthrough), 10, True)
    assert "Read the goal." in model.last("player")


def test_the_team_routes_votes_and_shows_the_tally(system, model):
    model.chooses("reasoner", "researcher", "knowledge")
    model.replies["reasoner"].append("It must be 56088.")
    model.answers("It is 5.", "It is 56088.", "So 56,088 it is.")
    best = system.ask(SUM, method="team").best
    assert best.steps[0].text == "reasoner → researcher → writer"
    assert "It must be 56088." in model.last("researcher")
    assert len(model.prompts["actor"]) == 1  # one batch
    (vote,) = (step for step in best.steps if step.kind == "vote")
    assert [line[:18] for line in vote.text.splitlines()] == ["2 of 3 (no. 2, 3):", "1 of 3 (no. 1): It"]
    assert best.text == "It is 56088."


def test_the_reviewer_sends_a_draft_back_with_feedback(system, model):
    model.answers("Meh.", "Meh.", "Meh.", "Much better.")
    model.doubts("Meh.")
    model.replies["review"].append("Give a reason.")
    (attempt,) = system.ask("Why?", method="team").attempts
    assert (attempt.steps[-1].text, attempt.text) == ("Sends it back: Give a reason.", "Much better.")
    assert "Give a reason." in model.last("actor")


def test_the_role_at_fault_gets_the_reflection_and_the_lesson(system, model):
    model.chooses("researcher", "reasoner")
    turn = system.ask("Which tram goes to the zoo?", method="team")
    model.chooses("researcher", "reasoner", "writer")
    model.replies["reflector"].append("Check the timetable.")
    turn = system.feedback(turn.best.id, rating="down")
    assert turn.attempts[0].at_fault == "researcher"
    assert turn.best.steps[0].text == "reasoner → researcher → writer"
    assert ["Check the timetable." in model.last(role) for role in ("researcher", "reasoner", "actor")] == [1, 0, 0]

    system.feedback(turn.best.id, rating="up")
    assert [lesson.role for lesson in system.lessons()] == ["researcher"]
    model.chooses("reasoner", "writer")
    system.ask("Which tram goes to the zoo?", method="team")
    assert ["Verified notes" in model.last(role) for role in ("researcher", "reasoner")] == [True, False]


def test_a_role_is_added_without_code(model):
    with ReflexionSystem(roles='[Lawyer]\nprompt = "You know the law."\nexamples = ["May I sue?"]') as system:
        model.chooses("lawyer", "writer")
        model.answers("It is legal.")
        best = system.ask("Is it allowed?", method="team").best
    assert "May I sue?\nTeam: lawyer" in model.last("router")
    assert (best.steps[1].title, best.steps[1].text) == ("Lawyer", "It is legal.")


@pytest.mark.parametrize(
    ("roles", "message"),
    [("[a", "not valid TOML"), ("prompt = 'x'", "outside a role"), ("[a]\njob = 'x'", "fault in prompt")],
)
def test_faulty_roles_are_refused(system, roles, message):
    with pytest.raises(ReflexionError, match=message):
        system.preferences.change(roles=roles)
