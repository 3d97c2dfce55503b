"""The prefix cache, batching and drafts change no token, and keep within memory."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    SmolLM3Config,
)

from reflexion_ui.agent import verdicts, warm_up
from reflexion_ui.errors import ModelError
from reflexion_ui.models.kv_budget import KVBudget
from reflexion_ui.models.local import attention, batching
from reflexion_ui.models.local.model import LocalModel, prompt_lookup
from tests.models.local.tiny_llama import (
    DEVICE,
    THINKING_TEMPLATE,
    before_each_pass,
    generated,
    load,
    recording,
    said,
    use_template,
    user,
    whole_characters,
)

pytestmark = pytest.mark.slow

DRAFTING = "reflexion_ui.models.local.model.prompt_lookup"


def test_the_prefix_cache_spares_work_changes_nothing_and_is_private(llama, plain, passes):
    prompts = [user("Count to ten. " * 40 + end) for end in ("Now.", "Slowly, please. " * 12, "Now.", "Go.")]
    assert [said(llama, prompt) for prompt in prompts] == [[generated(llama, plain, prompt)] for prompt in prompts]
    assert sum(map(sum, passes)) < 2 * llama.count(prompts[0])
    passes.clear()
    said(llama.private_to("someone else"), prompts[0])
    assert sum(map(sum, passes)) > llama.count(prompts[0])


def test_the_prefix_cache_is_bounded(folder):
    small = load(folder, precision="float32", context=512)
    for start in "abcdef":
        said(small, user(f"{start} " * 90), max_tokens=1)
    assert 900 < sum(kv.capacity for kv in small._prefix_cache._entries) <= 1280


def test_the_examples_of_a_yes_or_no_are_read_once_for_all_users_and_their_own_words_are_not_shared(llama, passes):
    def read(name, question):
        passes.clear()
        prompt = verdicts.asking("answers", ["A secret question " * 20, "Its answer", question, ""])
        weights = llama.private_to(name).weigh([prompt], ["Yes", "No"])
        return sum(map(sum, passes)), weights[0]

    whole, weights = read("ann", "One?")
    assert read("ann", "Two?")[0] < 20
    own, again = read("bo", "One?")
    assert 60 < own < 100 < whole / 3
    assert again == pytest.approx(weights, abs=1e-3)


def test_the_examples_are_read_ahead_while_the_model_is_idle_and_a_pause_loses_nothing(llama, passes):
    is_busy = itertools.chain([False] * 3, [True] * 3, itertools.repeat(False))
    warm_up.run(llama.private_to("owner"), lambda: next(is_busy))
    prompts = [verdicts.asking(template, ["A"] * texts) for template, texts in warm_up.TEXTS.items()]
    assert sum(map(sum, passes)) < sum(map(llama.count, prompts))
    passes.clear()
    llama.private_to("visitor").weigh(prompts[:1] + prompts[2:], ["Yes"])
    llama.private_to("visitor").weigh([verdicts.asking("answers", ["A", "B", "C", ""])], ["Yes"])
    assert sum(map(sum, passes)) < 3 * 40


def test_many_yes_or_nos_push_neither_a_chat_nor_each_others_examples_out(folder, monkeypatch):
    small = load(folder, precision="float32", context=1024)
    passes, chat = recording(small, monkeypatch), user("Count to ten. " * 150)

    def read(number):
        passes.clear()
        said(small, chat, max_tokens=1)
        for template, texts in [("answers", 4)] * 3 + [("agrees", 3)]:
            small.weigh([verdicts.asking(template, [f"{number + len(passes)} a b c d e f g " * 2] * texts)], ["Yes"])
        return sum(map(sum, passes))

    assert read(100) > 1400
    assert max(read(200), read(300)) < 450


def test_the_prefix_cache_gives_way_to_a_request_that_needs_its_memory(llama, plain, passes, monkeypatch):
    monkeypatch.setattr(llama, "_budget", KVBudget(tokens=1000))
    held = []

    def note(chunks):
        held.append(sum(kv.capacity for kv in [*llama._prefix_cache._entries, chunks[0].kv]))

    before_each_pass(llama, monkeypatch, note)
    for prompt in [user("a " * 500), user("b " * 500), user("b " * 300 + "c " * 300), user("b " * 20)]:
        assert said(llama, prompt) == [generated(llama, plain, prompt)]
    assert 700 < max(held) <= 1000


def test_a_pass_has_a_limit_however_many_visitors_are_reading(llama, plain, passes, monkeypatch):
    monkeypatch.setattr(batching, "MOST_TOKENS", 200)
    prompts = [user(f"{letter} " * 100) for letter in "abcdefgh"]
    with ThreadPoolExecutor(len(prompts)) as pool:
        answers = list(pool.map(lambda prompt: said(llama.private_to(prompt[0]["content"]), prompt), prompts))
    assert answers == [[generated(llama, plain, prompt)] for prompt in prompts]
    assert max(map(sum, passes)) <= 200


def test_a_long_reply_outgrows_its_room_and_equals_generate(llama, plain):
    assert said(llama, user("Go on"), max_tokens=150) == [generated(llama, plain, user("Go on"), 150)]


@pytest.mark.parametrize(
    ("tokens", "drafted"),
    [
        ([1, 2, 3, 4, 5, 6, 1, 2, 3], [4, 5]),
        ([1, 2, 3, 4, 5, 6, 7, 8, 2, 3, 4, 0, 1, 2, 3, 4], [5, 6, 7]),
        ([1, 2, 3, 1, 2], []),
        ([1], []),
    ],
)
def test_a_draft_follows_the_longest_match(tokens, drafted):
    assert prompt_lookup(tokens) == drafted


@pytest.mark.parametrize("right", [0, 2, 4])
def test_right_drafts_save_passes_and_wrong_ones_change_nothing(llama, plain, passes, monkeypatch, right):
    whole = plain.generate(torch.tensor([llama.format.encode(user("Hi"))]), max_new_tokens=20, do_sample=False)[
        0
    ].tolist()
    monkeypatch.setattr(DRAFTING, lambda tokens: [*whole[len(tokens) :][:right], 7, 7])
    assert said(llama, user("Hi"), max_tokens=15) == [generated(llama, plain, user("Hi"), 15)]
    assert len(passes) == 1 + 15 // (right + 1)


def test_visitors_are_batched_and_get_what_they_would_alone(llama, plain, passes):
    prompts = [user(f"Question {number}. " * (1 + 5 * number)) for number in range(6)]
    together = threading.Barrier(len(prompts))

    def ask(prompt):
        together.wait()
        return said(llama.private_to(prompt[0]["content"]), prompt, max_tokens=20)

    with ThreadPoolExecutor(len(prompts)) as pool:
        assert list(pool.map(ask, prompts)) == [[generated(llama, plain, prompt, 20)] for prompt in prompts]
    assert max(map(len, passes)) > 1


def test_one_visitors_failure_spares_the_others(llama, plain, monkeypatch):
    def picky(chunks):
        if any(len(chunk.kv.tokens) > 100 for chunk in chunks):
            raise MemoryError

    before_each_pass(llama, monkeypatch, picky)
    with ThreadPoolExecutor(2) as pool:
        short, long = (pool.submit(said, llama, user(text), max_tokens=20) for text in ("Hi", "a " * 55))
    assert short.result() == [generated(llama, plain, user("Hi"), 20)]
    assert "Out of memory" in str(long.exception())


@pytest.mark.parametrize(
    ("kind", "window", "packs"),
    [
        ("qwen2", None, True),
        ("qwen3", None, True),
        ("mistral", None, True),
        ("mistral", 8, False),
        ("gemma2", 8, False),
    ],
)
def test_other_architectures_equal_generate(llama, kind, window, packs):
    shape = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    shape |= {"num_key_value_heads": 1, "head_dim": 16, "sliding_window": window, "tie_word_embeddings": False}
    config = AutoConfig.for_model(kind, vocab_size=128256, initializer_range=0.2, **shape)
    network = AutoModelForCausalLM.from_config(config).eval()
    prompts = [user("Count to ten. " * 20 + end) for end in ("Now.", "Slowly.")]
    expected = [[generated(llama, network, prompt)] * 2 for prompt in prompts]
    model = LocalModel(network.to(DEVICE), llama.tokenizer, llama.info)
    assert ([said(model, prompt, replies=2) for prompt in prompts], model._batcher.passes.packs) == (expected, packs)
    alone = [model.weigh([prompt], ["Yes"])[0][0] for prompt in prompts]
    assert [row[0] for row in model.weigh(prompts, ["Yes"])] == pytest.approx(alone, abs=1e-3)


def test_layers_without_rotary_positions_equal_generate_with_every_speedup_on(llama, monkeypatch):
    """SmolLM3's shape, and the ways of its template: a dated header, and an empty reasoning before each answer."""
    shape = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 4, "num_attention_heads": 4}
    torch.manual_seed(0)
    config = SmolLM3Config(initializer_range=0.2, num_key_value_heads=1, tie_word_embeddings=False, **shape)
    assert config.no_rope_layers == [1, 1, 1, 0]
    network = AutoModelForCausalLM.from_config(config).eval()
    use_template(llama, monkeypatch, THINKING_TEMPLATE)
    first = user("Count to ten. " * 30)
    prompts = [first, *([*first, {"role": "assistant", "content": "One."}, *user(end)] for end in ("On.", "Why?"))]
    wholes = [
        network.generate(torch.tensor([llama.format.encode(prompt)]), max_new_tokens=12, do_sample=False)[0].tolist()
        for prompt in prompts
    ]
    assert "/no_think" in llama.tokenizer.decode(wholes[0])

    def draft(tokens):
        return next([*whole[len(tokens) :][:2], 7] for whole in wholes if whole[: len(tokens)] == tokens)

    monkeypatch.setattr(DRAFTING, draft)
    model = LocalModel(network.to(DEVICE), llama.tokenizer, llama.info)
    passes = recording(model, monkeypatch)
    answers = [said(model, first, max_tokens=9)]
    passes.clear()
    with ThreadPoolExecutor(2) as pool:
        answers += pool.map(lambda prompt: said(model, prompt, max_tokens=9, replies=2)[1:], prompts[1:])
    assert answers == [[whole_characters(llama, whole[-12:-3])] for whole in wholes]
    assert max(map(len, passes)) > 1  # batched
    assert sum(map(sum, passes)) < 2 * llama.count(first)  # cached
    assert len(passes) < 2 * 9  # drafted


def test_each_token_comes_with_its_log_probability_at_no_extra_pass(llama, plain, passes, monkeypatch):
    prompt = llama.format.encode(user("Hi"))
    whole = plain.generate(torch.tensor([prompt]), max_new_tokens=8, do_sample=False)[0]
    expected = plain(whole[None]).logits[0, len(prompt) - 1 : -1].log_softmax(-1)[range(8), whole[len(prompt) :]]
    monkeypatch.setattr(DRAFTING, lambda tokens: whole[len(tokens) :][:3].tolist())
    pieces = list(llama.stream(user("Hi"), max_tokens=8, temperature=0))
    assert [one for piece in pieces for one in piece.logprobs] == pytest.approx(expected.tolist(), abs=1e-3)
    assert len(passes) == 3


def test_an_answer_waits_while_the_kv_caches_of_others_fill_the_memory(llama, monkeypatch):
    monkeypatch.setattr(llama, "_budget", KVBudget(tokens=250))
    first, second = (llama.stream(user("Hi"), max_tokens=30, temperature=0) for _ in range(2))
    assert next(first).tokens == 1
    assert "memory" in next(second).status
    first.close()
    assert next(second).tokens == 1


def test_a_seed_repeats_a_sample(llama):
    samples = [said(llama, user("Hi"), temperature=1, seed=seed) for seed in (1, 1, 2)]
    assert samples[0] == samples[1] != samples[2]


def test_a_batch_of_replies_equals_one_when_greedy_and_differs_when_sampled(llama):
    assert said(llama, user("Hi"), replies=3) == said(llama, user("Hi")) * 3
    assert len(set(said(llama, user("Hi"), replies=3, temperature=1))) == 3


@pytest.mark.parametrize(
    "error", [torch.OutOfMemoryError("CUDA"), RuntimeError("can't allocate memory"), MemoryError()]
)
def test_running_out_of_memory_gets_a_remedy(llama, monkeypatch, error):
    def fail(*_, **__):
        raise error

    before_each_pass(llama, monkeypatch, fail)
    with pytest.raises(ModelError, match=r"Out of memory.*smaller model"):
        list(llama.stream(user("Hi"), max_tokens=1, temperature=0))


def test_running_out_of_memory_sheds_the_prefix_cache_and_tries_again(llama, plain, monkeypatch):
    said(llama.private_to("someone else"), user("Hello"))

    def tight(_):
        if llama._prefix_cache._entries:
            raise torch.OutOfMemoryError("CUDA")

    before_each_pass(llama, monkeypatch, tight)
    assert said(llama, user("Hi")) == [generated(llama, plain, user("Hi"))]


def test_attention_needs_no_kernel_that_knows_of_grouped_heads(llama, monkeypatch):
    """Only Flash Attention does, and without it torch would copy the keys for each head."""
    heads, attend = [], attention.scaled_dot_product_attention

    def noted(query, key, value, **options):
        heads.append((query.shape[1], key.shape[1]))
        return attend(query, key, value, **options)

    monkeypatch.setattr(attention, "scaled_dot_product_attention", noted)
    said(llama, user("Hi"))
    assert set(heads) == {(1, 1)}
    assert not torch.backends.cuda.cudnn_sdp_enabled()


@pytest.mark.skipif(DEVICE != "cuda", reason="needs a GPU")
@pytest.mark.parametrize(("rope", "captured"), [("default", True), ("dynamic", False)])
def test_a_step_on_a_card_is_replayed_from_graphs_unless_the_network_cannot_be_captured(llama, rope, captured):
    shape = {"hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    rotary = {"rope_type": rope, "rope_theta": 1e4, "factor": 2.0}
    config = AutoConfig.for_model("llama", vocab_size=128256, initializer_range=0.2, rope_parameters=rotary, **shape)
    network = AutoModelForCausalLM.from_config(config).eval()
    expected = generated(llama, network, user("Hi"), 20)
    model = LocalModel(network.cuda(), llama.tokenizer, llama.info)
    assert said(model, user("Hi"), max_tokens=20, replies=3) == [expected] * 3
    graphs = model._batcher.passes._graphs
    assert bool(graphs and graphs._steps[4]) == captured
    assert torch.randn(1, device="cuda").isfinite()


@pytest.mark.skipif(DEVICE != "cuda", reason="needs a GPU")
def test_a_capture_that_runs_out_of_memory_is_tried_once_and_changes_no_token(folder, plain, monkeypatch):
    model, failures = load(folder, precision="float32"), []

    def fail(*_):
        if torch.cuda.is_current_stream_capturing():
            failures.append(1)
            raise torch.OutOfMemoryError("CUDA")

    model.network.lm_head.register_forward_pre_hook(fail)
    monkeypatch.setattr(DRAFTING, lambda _: [])
    assert said(model, user("Hi")) == [generated(model, plain, user("Hi"))]
    assert failures == [1]
