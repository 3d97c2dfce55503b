import pytest

from reflexion_ui.agent import languages


@pytest.mark.parametrize(
    ("message", "names"),
    [
        ("Which university is the oldest?", ["English"]),
        ("Wie lange habe ich Garantie auf den Rahmen?", ["German"]),
        ("bonjour vous livrez en France ?", ["French"]),
        ("特斯拉是哪一年去世的", ["Chinese"]),
        *(
            (hasty, ["English", ""])
            for hasty in ["wat time do u shut on sat", "u open in december", "wifi?", "X200", "hiya!", "", "🙂"]
        ),
    ],
)
def test_a_language_is_named_only_where_it_is_clear(message, names):
    assert languages.named(message) in names
