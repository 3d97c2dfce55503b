"""The embedder, which finds texts of similar meaning."""

import json
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
import transformers
from transformers import AutoModel, AutoTokenizer

from reflexion_ui.errors import ModelError, one_line
from reflexion_ui.models import hub
from reflexion_ui.models.local import int8, torch_thread
from reflexion_ui.models.local.model import explained_memory_errors
from reflexion_ui.models.protocol import Report

MOST_TOKENS = 256
BATCH = 16


class LocalEncoder:
    """It stays on the CPU, to leave the GPU's memory to the language model."""

    def __init__(self, name: str, report: Report) -> None:
        transformers.logging.disable_progress_bar()
        self.name = name
        folder = hub.fetch(name, report)
        try:
            self._tokenizer = AutoTokenizer.from_pretrained(folder)
            self._network = torch_thread.run(partial(_prepared, AutoModel.from_pretrained(folder).eval()))
        except Exception as error:
            raise ModelError(f"{name} cannot be loaded: {one_line(error)}. Check --embedder.") from error
        pooling = folder / "1_Pooling" / "config.json"
        self._by_first_token = pooling.exists() and json.loads(pooling.read_bytes()).get("pooling_mode_cls_token")

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        batches = (texts[start : start + BATCH] for start in range(0, len(texts), BATCH))
        return np.concatenate([torch_thread.run(partial(self._embed_batch, batch)) for batch in batches])

    def _embed_batch(self, texts: Sequence[str]) -> np.ndarray:
        with torch.inference_mode(), explained_memory_errors():
            encoded = self._tokenizer(
                list(texts), padding=True, truncation=True, max_length=MOST_TOKENS, return_tensors="pt"
            )
            states = self._network(**encoded).last_hidden_state
            mask = encoded["attention_mask"][..., None]
            pooled = states[:, 0] if self._by_first_token else (states * mask).sum(1)
            return torch.nn.functional.normalize(pooled).numpy()


def _prepared(network: Any) -> Any:
    """Quantizes to 8 bits where that is faster. The vocabulary, most of a multilingual model, stays on disk."""
    vocabulary = network.get_input_embeddings()
    saved, vocabulary.weight = vocabulary.weight, None
    network = network.float() if int8.fastest() is int8.Int8Linear else int8.to_int8(network, {})
    vocabulary.weight = saved
    vocabulary.register_forward_hook(lambda _module, _inputs, rows: rows.float())
    return network
