import pytest

from evals import throughput


@pytest.mark.slow
def test_each_number_of_clients_gets_a_row_of_figures():
    _, _, *rows = (line.strip("| ").split(" | ") for line in throughput.measure(clients=(1, 3), seconds=0))
    assert [row[0] for row in rows] == ["1", "3"]
    assert all(len(row) == 6 and float(row[-1].removesuffix(" MB")) > 0 for row in rows)
