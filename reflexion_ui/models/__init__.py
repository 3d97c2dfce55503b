"""Language models and the embedder. Importing this package does not import torch."""

from reflexion_ui.models.loading import describe, describe_encoder, load_encoder, load_model
from reflexion_ui.models.protocol import Encoder, Message, Model, ModelInfo, Models, Piece, Prompt, Report

__all__ = [
    "Encoder",
    "Message",
    "Model",
    "ModelInfo",
    "Models",
    "Piece",
    "Prompt",
    "Report",
    "describe",
    "describe_encoder",
    "load_encoder",
    "load_model",
]
