import pytest

from reflexion_ui.agent import languages


@pytest.mark.parametrize(
    ("reply", "name"),
    [
        (" English.", "English"),
        (" Chinese. The phrase", "Chinese"),
        (" Chinese (Mandarin)", "Chinese"),
        ("\ngerman, with slang", "German"),
        (" a mix of", ""),
        ("", ""),
    ],
)
def test_the_name_is_the_first_clause_of_the_reply(model, reply, name):
    model.replies["namer"].append(reply)
    assert languages.named(model, "Where is it?") == name


def test_a_question_is_quoted_and_the_reply_begun_so_that_the_model_does_not_answer_it(model):
    languages.named(model, "Which university is the oldest?")
    *_, asked, begun = model.prompts["namer"][0]
    assert asked["content"].startswith("“Which university is the oldest?”\n")
    assert begun == {"role": "assistant", "content": "It is written in"}
