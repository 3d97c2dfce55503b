"""The sandbox, the test runner and the search."""

import pytest

from reflexion_ui.agent.tools import sandbox, search, testing
from reflexion_ui.core.documents import Passage


@pytest.fixture(autouse=True)
def short_limit(monkeypatch):
    monkeypatch.setattr(sandbox, "SECONDS", 1)


def test_code_reaches_no_file_and_no_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("SECRET", "hunter2")
    (tmp_path / "old").write_text("hunter2")
    for code in [
        f"print(open({str(tmp_path / 'old')!r}).read())",
        f"open({str(tmp_path / 'new')!r}, 'w').write('x')",
        "import os\nprint(os.getenv('SECRET'), os.environ)",
        "import socket",
        "import subprocess",
    ]:
        outcome = sandbox.run(code)
        assert outcome.unsupported
        assert "hunter2" not in outcome.text
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("while True: pass", "TimeoutError"),
        ("x = 'a' * 10**10", "MemoryError"),
        ("def f(): return f()\nf()", "RecursionError"),
        ("def f(:", "SyntaxError"),
        ("'a'.nope()", "AttributeError"),
        ("import math\nmath.nope", "AttributeError"),
        ("nope", "NameError"),
    ],
)
def test_the_codes_own_faults_are_failures(code, error):
    outcome = sandbox.run(code)
    assert (outcome.error.partition(":")[0], outcome.unsupported) == (error, False)


@pytest.mark.parametrize(
    "code",
    [
        "import string",
        "def f():\n    yield 1\nlist(f())",
        "'a'.maketrans('a', 'b')",
        "memoryview(b'a')",
        "from collections import UserDict",
        "import sys\nsys.exit(1)",
        "class Mine(Exception): pass",
    ],
)
def test_what_real_python_would_run_is_the_sandboxs_lack(code):
    assert sandbox.run(code).unsupported


def test_output_is_bounded_and_a_last_value_counts_as_printed():
    assert len(sandbox.run("print('x' * 10**6)").output) == sandbox.OUTPUT + 1
    assert sandbox.run("print(1)\nx = 6\nx * 7").output == "1\n42"


CODE = "def double(x):\n    return 1 // x if x < 1 else x * x"


@pytest.mark.parametrize(
    ("tests", "details"),
    [
        ("assert double(3) == 6, 'oh'\nassert double(2) == 4", ["got 9", ""]),
        ("assert double(0) == 0\nassert not double(2)", ["raised ZeroDivisionError", "got 4"]),
        ("for n in (2, 3, 4):\n    assert double(n) == 2 * n", ["got 9"]),
        ("def test_a():\n    assert double(3) == 6", ["got 9"]),
        ("def check(candidate):\n    assert 3 < candidate(2) < 5", [""]),
        ("```python\n    assert double(2) == 4\n```", [""]),
        ("assert triple(2) == 6", ["raised NameError"]),
        ("assert double(2) == 4\nx = double(0)\nassert x", ["", "ZeroDivisionError"]),
    ],
)
def test_tests_as_people_write_them_give_a_result_each(tests, details):
    results = testing.run([CODE], testing.validated(tests))
    assert [result.detail.partition(":")[0] for result in results] == details
    assert [result.passed for result in results] == [not detail for detail in details]


@pytest.mark.parametrize(
    "answer",
    [
        "def double(x):\n    return 2 * x",
        "Sure:\n```py\ndef double(x):\n    return 2 * x",
        "1. Code:\n   ```python\n   def double(x):\n       return 2 * x\n   ```",
        "```python\nTWO = 2\ndef double(x):\n    return TWO * x\nn = int(input())\nprint(double(n))\nassert 0\n```",
        "```python\ndef double(x):\n    return 2 * x\n```\nUse:\n```python\n>>> double(1)\n2\n```\n```sh\npip x\n```",
    ],
)
def test_the_code_is_found_in_an_answer_and_its_demonstration_is_left_out(answer):
    assert [result.passed for result in testing.run(sandbox.code_in(answer), "assert double(2) == 4")] == [True]


def test_a_test_that_never_ran_never_passes():
    for code, tests in [
        ("def f():\n    while True: pass", "assert f() is None"),
        ("def f(:", "assert True"),
        ("def f(): pass", "assert True\ndef helper(x):\n    assert f() == x"),
    ]:
        assert not all(result.passed for result in testing.run([code], tests))


def test_search_ranks_by_rare_words_and_takes_any_query_as_text():
    texts = ["The shop opens at nine.", "The shop takes returns for 30 days.", "Die Rückgabe ist frei."]
    library = [Passage(document="faq.md", text=text) for text in texts]
    assert search.search(library, 'Can I "return" it to the shop* OR NEAR(', most=1) == [library[1]]
    assert search.search(library, "rückgabe") == [library[2]]
    assert search.search(library, "?! the") == search.search([], "shop") == []


def test_search_finds_words_in_a_script_without_spaces():
    library = [Passage(document="faq.md", text=text) for text in ("商店九点开门。", "退货期限是三十天。")]
    assert search.search(library, "退货期限是多久") == [library[1]]
