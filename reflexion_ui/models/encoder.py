"""The memory's two small models: one finds texts of similar meaning, the other tells what follows from a text."""

import json
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
import transformers
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer

from reflexion_ui.core.errors import ModelError, one_line
from reflexion_ui.models import hub
from reflexion_ui.models.local import int8, torch_thread
from reflexion_ui.models.local.model import explained_memory_errors
from reflexion_ui.models.protocol import Report

INFERENCE_MODEL = "MoritzLaurer/mDeBERTa-v3-base-mnli-xnli"
MOST_TOKENS = 256
BATCH = 16


class LocalEncoder:
    """Stays on the CPU, to leave the GPU's memory to the language model."""

    def __init__(self, name: str, report: Report) -> None:
        transformers.logging.disable_progress_bar()
        self.name = name
        self._embedder = _Network(name, AutoModel, report)
        self._classifier = _Network(INFERENCE_MODEL, AutoModelForSequenceClassification, report)
        torch_thread.run(partial(_remember_positions, self._classifier.network))
        pooling = self._embedder.folder / "1_Pooling" / "config.json"
        self._by_first_token = pooling.exists() and json.loads(pooling.read_bytes()).get("pooling_mode_cls_token")

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        def pooled(output: Any, mask: torch.Tensor) -> torch.Tensor:
            states = output.last_hidden_state
            return torch.nn.functional.normalize(
                states[:, 0] if self._by_first_token else (states * mask[..., None]).sum(1)
            )

        return self._embedder.run(texts, pooled)

    def relate(self, pairs: Sequence[tuple[str, str]]) -> np.ndarray:
        labels = self._classifier.network.config.label2id
        columns = [labels["contradiction"], labels["entailment"]]
        return self._classifier.run(pairs, lambda output, _: output.logits.softmax(-1)[:, columns])


class _Network:
    def __init__(self, name: str, loader: Any, report: Report) -> None:
        self.folder = hub.fetch(name, report)
        try:
            self._tokenizer = AutoTokenizer.from_pretrained(self.folder)
            self.network = torch_thread.run(partial(_prepared, loader.from_pretrained(self.folder).eval()))
        except Exception as error:
            raise ModelError(f"{name} cannot be loaded: {one_line(error)}. Check --embedder.") from error

    def run(self, inputs: Sequence[Any], read: Callable[[Any, torch.Tensor], torch.Tensor]) -> np.ndarray:
        def one_batch(batch: Sequence[Any]) -> np.ndarray:
            with torch.inference_mode(), explained_memory_errors():
                encoded = self._tokenizer(
                    list(batch), padding=True, truncation=True, max_length=MOST_TOKENS, return_tensors="pt"
                )
                return read(self.network(**encoded), encoded["attention_mask"]).numpy()

        batches = (inputs[start : start + BATCH] for start in range(0, len(inputs), BATCH))
        return np.concatenate([torch_thread.run(partial(one_batch, batch)) for batch in batches])


def _prepared(network: Any) -> Any:
    """In 8 bits where that is faster. The vocabulary, which is most of a multilingual model, stays on disk as it is."""
    vocabulary = network.get_input_embeddings()
    saved, vocabulary.weight = vocabulary.weight, None
    network = network.float() if int8.fastest() is int8.Int8Linear else int8.to_int8(network, {})
    vocabulary.weight = saved
    vocabulary.register_forward_hook(lambda _module, _inputs, rows: rows.float())
    return network


def _remember_positions(network: Any) -> None:
    """DeBERTa projects its 512 position vectors anew in each call, which costs more than a short text does."""
    encoder = network.base_model.encoder
    with torch.inference_mode():
        positions = encoder.get_rel_embedding()
    encoder.get_rel_embedding = lambda: positions
    for layer in encoder.layer:
        for projection in (layer.attention.self.query_proj, layer.attention.self.key_proj):
            projection.forward = _remembering(projection.forward, positions)


def _remembering(project: Callable[[torch.Tensor], torch.Tensor], fixed: torch.Tensor) -> Callable[..., torch.Tensor]:
    known: list[torch.Tensor] = []

    def forward(inputs: torch.Tensor) -> torch.Tensor:
        if inputs.data_ptr() != fixed.data_ptr():
            return project(inputs)
        known[:] = known or [project(inputs)]
        return known[0]

    return forward
