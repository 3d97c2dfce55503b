from reflexion_ui.bench.replay import Replay

HI = [{"role": "user", "content": "Hi"}]


def test_a_reply_that_was_read_in_part_is_replayed_and_then_completed(model, tmp_path):
    def reply():
        return Replay(model, tmp_path / "replies").stream(HI, max_tokens=9, temperature=0)

    model.answers("One two three", "One two three")
    for _ in range(2):
        stream = reply()
        assert next(stream).text == "One"
        stream.close()
    assert len(model.prompts["actor"]) == 1
    assert ["".join(piece.text for piece in reply()) for _ in range(2)] == ["One two three"] * 2
    assert len(model.prompts["actor"]) == 2
