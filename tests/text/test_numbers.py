from decimal import Decimal

import pytest

from reflexion_ui.text import lexical, numbers


@pytest.mark.parametrize(
    ("written", "values"),
    [
        ("1,800", ["1800", "1.8"]),
        ("1.50", ["1.5"]),
        ("3,5", ["3.5"]),
        ("1.234.567,5", ["1234567.5"]),
        ("-.5", ["-0.5"]),
        ("1.2.3", []),
        ("1,5.3", []),
    ],
)
def test_a_number_has_each_value_that_it_can_be_read_as_the_english_one_first(written, values):
    assert numbers.values(written) == [Decimal(value) for value in values]


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [("16:00", "4", True), ("16:30", "4:30", True), ("16:30", "4", False), ("1.50", "150", False)],
)
def test_two_figures_may_be_the_same(one, other, same):
    assert bool(numbers.meanings(one) & numbers.meanings(other)) == same


def test_the_tokenizer_reads_numbers_by_their_value():
    assert lexical.figures("1,000.50 or 3,5 in version 1.2.3") == ("1000.5", "3.5", "1.2.3")
