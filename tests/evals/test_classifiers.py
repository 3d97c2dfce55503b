import pytest

from evals import classifiers
from reflexion_ui.memory.classifiers import EXAMPLES


@pytest.mark.real
def test_every_classifier_is_measured(system):
    report = "".join(classifiers.measure(system.memory.reader()))
    assert [table for table in EXAMPLES if f"`{table}`" not in report] == []
