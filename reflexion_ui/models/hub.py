"""Finds a model's files: in a folder, in the Hub's cache, or by download."""

import errno
import io
from pathlib import Path
from typing import Any

from huggingface_hub import errors as hub_errors
from huggingface_hub import snapshot_download
from tqdm.auto import tqdm

from reflexion_ui.errors import ModelError, one_line
from reflexion_ui.models.protocol import Report

# Repositories often hold the same weights again in subfolders, for other runtimes.
FILES: dict[str, Any] = {
    "allow_patterns": ["*.json", "*.jinja", "*.txt", "*.model", "model*.safetensors"],
    "ignore_patterns": ["*/*"],
}


def fetch(name: str, report: Report) -> Path:
    """The folder that holds the model. One that is already on disk needs no network."""
    if folder := on_disk(name):
        return folder
    report(f"Downloading {name}", None)
    try:
        downloaded = snapshot_download(name, tqdm_class=_progress_bar(name, report), **FILES)
    except Exception as error:
        raise ModelError(_explain(error, name)) from error
    return _checked(Path(downloaded), name)


def on_disk(name: str) -> Path | None:
    folder = Path(name).expanduser()
    if folder.is_dir():
        return _checked(folder, name)
    if folder.exists() or folder.is_absolute() or name.startswith("."):
        raise ModelError(
            f"{name} is not a folder. Give a Hub id or a model's folder; serve a GGUF file with --base-url."
        )
    try:
        return _checked(Path(snapshot_download(name, local_files_only=True, **FILES)), name)
    except (OSError, ValueError, ModelError):
        return None


def _checked(folder: Path, name: str) -> Path:
    if not (folder / "config.json").exists() or not any(folder.glob("*.safetensors")):
        raise ModelError(f"{name} lacks config.json or safetensors weights. Choose a model in transformers' format.")
    return folder


def _explain(error: Exception, name: str) -> str:
    if isinstance(error, hub_errors.GatedRepoError):
        return f"{name} is gated. Ask for access at https://huggingface.co/{name}, then set HF_TOKEN to your token."
    if isinstance(error, hub_errors.RepositoryNotFoundError | hub_errors.HFValidationError):
        return f"There is no model or folder named {name}. Check the spelling, or set HF_TOKEN if it is private."
    refusal = error if isinstance(error, hub_errors.HfHubHTTPError) else error.__cause__
    if isinstance(refusal, hub_errors.HfHubHTTPError) and refusal.response.status_code in (401, 403, 404):
        return f"The Hub refused {name}. Check the spelling, and set HF_TOKEN if the model is gated or private."
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EACCES, errno.EROFS):
        return f"{name} cannot be saved: {one_line(error)}. Free some space, or set HF_HOME to another folder."
    return f"{name} is not on disk and the Hub cannot be reached. Check the network, or give a model's folder."


def _progress_bar(name: str, report: Report) -> type[tqdm]:
    class Bar(tqdm):
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            super().__init__(*args, **{**kwargs, "file": io.StringIO(), "disable": False})

        def display(self, *args: Any, **kwargs: Any) -> None:
            if self.unit == "B" and self.total and self.n:
                done, total = self.n / 1e6, self.total / 1e6
                report(f"Downloading {name}: {done:,.0f} of {total:,.0f} MB", min(done / total, 1))

    return Bar
