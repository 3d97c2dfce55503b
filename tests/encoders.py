"""The quick tests' embedders. Neither loads a model."""

import json
import re
import zlib
from pathlib import Path

import numpy as np

RECORDING = Path(__file__).parent / "fixtures/embeddings.npz"
WIDTH = 768


class WordEncoder:
    """Knows only which words two texts share. For tests that need many lessons quickly, and no meaning."""

    name = "words"

    def __init__(self, width=64):
        self._width = width

    def embed(self, texts):
        rows = np.full((len(texts), self._width), 1e-3, np.float32)
        for row, text in zip(rows, texts, strict=True):
            for word in re.findall(r"\w+", text.lower()):
                row[zlib.crc32(word.encode()) % self._width] += 1
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)


class RecordedEncoder:
    """Replays the default embedder's vectors for the sentences that the tests use. Any other is known by its words.

    Given the real embedder, it records those that are new.
    """

    name = "recorded"

    def __init__(self, real=None):
        self._real, self._vectors = real, read_recording() if RECORDING.exists() else {}

    def embed(self, texts):
        if new := [text for text in texts if text not in self._vectors]:
            self._vectors.update(zip(new, (self._real or WordEncoder(WIDTH)).embed(new), strict=True))
        return np.stack([self._vectors[text] for text in texts])

    def save(self):
        write_recording(self._vectors)


def read_recording():
    saved = np.load(RECORDING)
    vectors = saved["vectors"] * saved["scales"]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return dict(zip(json.loads(saved["texts"].tobytes()), vectors, strict=True))


def write_recording(by_text):
    """In 8 bits, each dimension by a scale of its own."""
    texts = sorted(by_text)
    vectors = np.stack([by_text[text] for text in texts])
    scales = np.abs(vectors).max(axis=0) / 127
    rounded = np.round(vectors / scales).astype(np.int8)
    np.savez_compressed(
        RECORDING, texts=np.frombuffer(json.dumps(texts).encode(), np.uint8), vectors=rounded, scales=scales
    )
