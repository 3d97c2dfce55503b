import pytest

from reflexion_ui import ReflexionError
from reflexion_ui.core.events import Working
from reflexion_ui.server import queue

SERVED = Working(part="answer")


def join(waiting, user):
    events = waiting.through(user, (event for event in [SERVED]))
    return events, next(events)


def test_everyones_first_goes_before_anyones_second_and_leaving_frees_the_place():
    waiting = queue.FairQueue(1)
    (a1, _), (a2, _), (a3, _), (b1, b_place), (c1, c_place) = (join(waiting, user) for user in "aaabc")
    assert [b_place.title, c_place.title, next(a2).title] == [f"Number {n} in line" for n in (1, 2, 3)]
    b1.close()
    for done, following in [(a1, c1), (c1, a2), (a2, a3)]:
        done.close()
        assert next(following) == SERVED
    a3.close()
    assert not waiting.busy


def test_newcomers_cannot_keep_an_older_question_waiting_for_ever():
    waiting = queue.FairQueue(1)
    (current, _), (older, _) = join(waiting, "a"), join(waiting, "a")
    for user in "bcd":
        newcomer, _ = join(waiting, user)
        current.close()
        if next(older) == SERVED:
            return
        current = newcomer
    pytest.fail("never served")


def test_the_line_is_bounded_and_strangers_crowd_out_nobody_else(monkeypatch):
    monkeypatch.setattr(queue, "LONGEST", 5)
    waiting, held = queue.FairQueue(1), []
    for user in ("anonymous:a", "login:bo"):
        held += [join(waiting, user) for _ in range(queue.MOST_EACH)]
        with pytest.raises(ReflexionError, match="You have 4 answers under way"):
            join(waiting, user)
    held += [join(waiting, user) for user in ("anonymous:b", "hub:c", *["owner", "key:shop"] * 5)]
    for user in ("anonymous:d", "key:shop"):
        with pytest.raises(ReflexionError, match="line is full"):
            join(waiting, user)
