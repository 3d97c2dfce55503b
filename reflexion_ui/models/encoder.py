"""The memory's two small models: one finds texts of similar meaning, the other tells when they disagree."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
import transformers
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer

from reflexion_ui.errors import ModelError, one_line
from reflexion_ui.models import hub
from reflexion_ui.models.local import explained_memory_errors
from reflexion_ui.models.protocol import Report

INFERENCE_MODEL = "cross-encoder/nli-deberta-v3-small"
MOST_TOKENS = 256
BATCH = 32


class LocalEncoder:
    """Stays on the CPU, to leave the GPU's memory to the language model."""

    def __init__(self, name: str, report: Report) -> None:
        transformers.logging.disable_progress_bar()
        self.name = name
        self._embedder = _Network(name, AutoModel, report)
        self._classifier = _Network(INFERENCE_MODEL, AutoModelForSequenceClassification, report)

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        def mean(output: Any, mask: torch.Tensor) -> torch.Tensor:
            return torch.nn.functional.normalize((output.last_hidden_state * mask[..., None]).sum(dim=1))

        return self._embedder.run(texts, mean)

    def relate(self, pairs: Sequence[tuple[str, str]]) -> np.ndarray:
        labels = self._classifier.network.config.label2id
        columns = [labels["contradiction"], labels["entailment"]]
        return self._classifier.run(pairs, lambda output, _: output.logits.softmax(-1)[:, columns])


class _Network:
    def __init__(self, name: str, loader: Any, report: Report) -> None:
        folder = hub.fetch(name, report)
        try:
            self._tokenizer = AutoTokenizer.from_pretrained(folder)
            self.network = loader.from_pretrained(folder, dtype=torch.float32).eval()
        except Exception as error:
            raise ModelError(f"{name} cannot be loaded: {one_line(error)}. Check --embedder.") from error
        self._lock = threading.Lock()

    def run(self, inputs: Sequence[Any], read: Callable[[Any, torch.Tensor], torch.Tensor]) -> np.ndarray:
        rows = []
        for start in range(0, len(inputs), BATCH):
            with self._lock, torch.inference_mode(), explained_memory_errors():
                batch = self._tokenizer(
                    list(inputs[start : start + BATCH]),
                    padding=True,
                    truncation=True,
                    max_length=MOST_TOKENS,
                    return_tensors="pt",
                )
                rows.append(read(self.network(**batch), batch["attention_mask"]))
        return torch.cat(rows).numpy()
