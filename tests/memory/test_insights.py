"""Lessons summed up into a tree."""

import pytest

from reflexion_ui import ReflexionError
from reflexion_ui.memory import insights
from tests.conftest import texts


def grow(system, model, smallest=2):
    return [insight for insight in system.curation.find_insights(smallest, most=10) if insight]


def test_an_insight_is_provisional_keeps_its_leaves_and_goes_stale(system, model):
    leaves = [system.teach(f"What is the warranty on the X{number}00?", f"{number}7 months.") for number in (2, 3, 4)]
    system.teach("Who wrote Emma?", "Jane Austen.")
    assert grow(system, model, smallest=4) == []
    (insight,) = grow(system, model)
    assert set(insight.sums_up) == {leaf.id for leaf in leaves}
    assert (system.memory.all()[insight.id].status, len(system.lessons())) == ("provisional", 4)

    with system.memory.editing() as editor:
        editor.affirm(insight.id)
    assert "Warranties differ." in texts(system.recall("Do all warranties last equally long?"))
    system.forget(leaves[0].id)
    assert system.memory.all()[insight.id].status == "stale"
    with pytest.raises(ReflexionError, match="has changed or gone"):
        system.curation.affirm(insight.id)
    with system.memory.editing() as editor:
        editor.affirm(leaves[0].id)
    assert system.memory.all()[insight.id].status == "active"


def test_insights_gather_into_higher_ones_and_staleness_climbs(system, model):
    for numbers in ((2, 3), (4, 5)):
        leaves = [system.teach(f"What is the warranty on the X{number}00?", "A year.") for number in numbers]
        grow(system, model)
    assert sorted(insights.heights(system.memory.all()).values()) == [1, 1, 2]
    with system.memory.editing() as editor:
        editor.rewrite(leaves[0].id, leaves[0].question, "Two years.", "question")
    assert [one.status for one in system.memory.all().values() if one.sums_up] == ["provisional", "stale", "stale"]
