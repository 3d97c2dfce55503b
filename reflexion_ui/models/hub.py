"""Finds a model's files: at a path, in the Hub's cache, or by download."""

import contextlib
import errno
import io
import json
import math
import re
import shutil
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import huggingface_hub
from huggingface_hub import RepoFile, constants
from huggingface_hub import errors as hub_errors
from huggingface_hub.file_download import repo_folder_name
from huggingface_hub.utils import filter_repo_objects  # type: ignore[attr-defined]
from tqdm.auto import tqdm

from reflexion_ui.errors import ModelError
from reflexion_ui.models.protocol import Report

Patterns = dict[str, Any]

CONFIG = "config.json"
# Repositories often hold the same weights again in subfolders, for other runtimes.
TRANSFORMERS_FILES: Patterns = {
    "allow_patterns": ["*.json", "*.jinja", "*.txt", "*.model", "model*.safetensors"],
    "ignore_patterns": ["[!1]*/*"],  # an embedder says in 1_Pooling how it is read
}
GGUF_REPOSITORY = re.compile(r"(?P<name>[\w.-]+/[\w.-]+)(:(?P<quantization>[\w-]+)|(?<=-gguf))", re.IGNORECASE)
USUAL_QUANTIZATION = "Q4_K_M"  # llama.cpp's and Ollama's default too
MAKE_ROOM = "Free some space, or set HF_HOME to another folder."
SHARD = re.compile(r"-\d+-of-(\d+)\.\w+$")


class CannotLoad(ModelError):
    """Keeps the cause apart, since the remedy suits only a model that the person named."""

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(cause, remedy)
        self.cause = cause


def is_repository(name: str) -> bool:
    """Whether this names GGUF files on the Hub, as in owner/repository:Q4_0."""
    return bool(GGUF_REPOSITORY.fullmatch(name)) and not Path(name).exists()


def is_gguf(name: str) -> bool:
    return name.lower().endswith(".gguf") or is_repository(name)


def on_disk(name: str) -> Path | None:
    """The model's folder or its GGUF file, if it needs no download."""
    path = Path(name).expanduser()
    if is_gguf(name) and not is_repository(name):
        if not path.is_file():
            raise ModelError(f"There is no file {name}. Check the path, or name a repository like owner/name:Q4_0.")
        return path
    if path.is_dir():
        return _within(path, name)
    if path.exists() or path.is_absolute() or name.startswith("."):
        raise ModelError(f"{name} is not a folder. Give a Hub id, a model's folder, or a file that ends in .gguf.")
    repository, patterns = _source(name)
    with contextlib.suppress(OSError, ValueError, ModelError):
        return _within(Path(huggingface_hub.snapshot_download(repository, local_files_only=True, **patterns)), name)
    return None


def whereabouts(name: str) -> str:
    return "on disk" if on_disk(name) else "downloaded at first use"


def fetch(name: str, report: Report, memory: float = math.inf, shrinks_to: float = 1) -> Path:
    """As `on_disk`, downloading if need be. Weights that would not fit in `memory` are refused before that.

    `shrinks_to` is the share of their size that weights of 16 bits keep once they are loaded.
    """
    if path := on_disk(name):
        files = _shards(path) if path.is_file() else path.glob("model*.safetensors")
        _check_size(name, (file.stat().st_size for file in files), memory / _share_loaded(path, shrinks_to))
        return path
    report(f"Downloading {name}", None)
    try:
        return _within(_download(name, report, memory, shrinks_to), name)
    except ModelError:
        raise
    except Exception as error:
        raise _explained(error, name) from error


def _download(name: str, report: Report, memory: float, shrinks_to: float) -> Path:
    """File by file, as transformers does: `snapshot_download` lists a commit's files, which some mirrors cannot."""
    repository, patterns = _source(name)
    api = huggingface_hub.HfApi()
    commit = api.resolve_revision(repository).resolved
    folder = Path(constants.HF_HUB_CACHE, repo_folder_name(repo_id=repository, repo_type="model"), "snapshots", commit)
    listed = (entry for entry in api.list_repo_tree(repository, recursive=True) if isinstance(entry, RepoFile))
    files = list(filter_repo_objects(listed, key=lambda file: file.path, **patterns))
    download = partial(huggingface_hub.hf_hub_download, repository, revision=commit)
    if any(file.path == CONFIG for file in files):
        download(CONFIG, tqdm_class=_progress_bar(lambda _: None))
    _check_size(name, (file.size for file in files), memory / _share_loaded(folder, shrinks_to))
    missing = [file for file in files if not (folder / file.path).exists()]
    done, total = 0, sum(file.size for file in missing)
    _check_disk(name, total)

    def tell(arrived: int) -> None:
        so_far = done + min(arrived, file.size)
        report(f"Downloading {name}", so_far / total, f"{so_far / 1e6:,.0f} of {total / 1e6:,.0f} MB")

    # Weights come last, so a folder that has them all is whole.
    for file in sorted(missing, key=lambda file: file.path.endswith((".safetensors", ".gguf"))):
        download(file.path, tqdm_class=_progress_bar(tell))
        done += file.size
    return folder


def _share_loaded(folder: Path, shrinks_to: float) -> float:
    """The share of the files' size that the weights take in memory. Those that are already quantized keep it all."""
    with contextlib.suppress(OSError, ValueError, AttributeError):  # the loader says what is wrong with it
        config = json.loads((folder / CONFIG).read_bytes())
        if config.get("quantization_config"):
            return 1
        if "float32" in (config.get("dtype"), config.get("torch_dtype")):
            return shrinks_to / 2
    return shrinks_to


def _source(name: str) -> tuple[str, Patterns]:
    """The repository, and the patterns of the files that are needed from it."""
    found = GGUF_REPOSITORY.fullmatch(name)
    if not found or Path(name).exists():
        return name, TRANSFORMERS_FILES
    quantization = found["quantization"] or USUAL_QUANTIZATION
    tag = "".join(f"[{letter.lower()}{letter.upper()}]" for letter in quantization)
    return found["name"], {
        "allow_patterns": [f"*[-._]{tag}.gguf", f"*[-._]{tag}-?????-of-?????.gguf"],
        "ignore_patterns": ["*mmproj*"],
    }


def _within(folder: Path, name: str) -> Path:
    """What a back end loads: the first GGUF file, or the folder itself. It fails if any weights are missing."""
    if is_repository(name):
        patterns = _source(name)[1]["allow_patterns"]
        files = sorted(file for pattern in patterns for file in folder.rglob(pattern) if "mmproj" not in file.name)
        if not _are_whole(files):
            raise CannotLoad(
                f"{name} has no GGUF file of that quantization.", "Its page on the Hub lists those it has."
            )
        return files[0]
    if not (folder / CONFIG).exists() or not _are_whole(list(folder.glob("*.safetensors"))):
        raise ModelError(
            f"{name} lacks config.json or safetensors weights. "
            "Choose a model in transformers' format, a .gguf file, or a repository with its quantization, like :Q4_0."
        )
    return folder


def _are_whole(weights: list[Path]) -> bool:
    """Whether there is a file, and as many shards as their names tell of."""
    counts = [int(count) for file in weights for count in SHARD.findall(file.name)]
    return len(weights) >= min(counts, default=1)


def _shards(file: Path) -> list[Path]:
    stem, split, _ = file.name.rpartition("-00001-of-")
    if not split:
        return [file]
    return [shard for shard in file.parent.iterdir() if shard.name.startswith(f"{stem}-0")]


def _check_size(name: str, sizes: Iterable[int], most_bytes: float) -> None:
    size = sum(sizes)
    if size > most_bytes:
        raise CannotLoad(
            f"{name} is too large: its weights are {size / 1e9:.1f} GB, and there is memory for "
            f"{most_bytes / 1e9:.1f} GB of them.",
            "Choose a smaller model or quantization.",
        )


def _check_disk(name: str, needed: int) -> None:
    cache = Path(constants.HF_HUB_CACHE).absolute()
    free = shutil.disk_usage(next(folder for folder in (cache, *cache.parents) if folder.exists())).free
    if needed > free:
        raise CannotLoad(f"{name} needs {needed / 1e9:.1f} GB, and the disk has {free / 1e9:.1f} GB free.", MAKE_ROOM)


def _explained(error: BaseException, name: str) -> CannotLoad:
    if isinstance(error, hub_errors.GatedRepoError):
        page = f"https://huggingface.co/{_source(name)[0]}"
        return CannotLoad(f"{name} is gated.", f"Ask for access at {page}, then set HF_TOKEN to your token.")
    if isinstance(error, hub_errors.RepositoryNotFoundError | hub_errors.HFValidationError):
        remedy = "Check the spelling, or set HF_TOKEN if it is private."
        return CannotLoad(f"There is no model or folder named {name}.", remedy)
    if isinstance(error, hub_errors.HfHubHTTPError) and error.response.status_code in (401, 403, 404):
        remedy = "Check the spelling, and set HF_TOKEN if the model is gated or private."
        return CannotLoad(f"The Hub refused {name}.", remedy)
    number = getattr(error, "errno", None)  # the Xet downloader's errors have it only in their text
    if number in (errno.ENOSPC, errno.EDQUOT) or re.search(r"os error (28|112)\b", str(error)):
        return CannotLoad(f"The disk filled up while {name} was downloading.", MAKE_ROOM)
    if number in (errno.EACCES, errno.EROFS):
        remedy = "Set HF_HOME to a folder that you may write to."
        return CannotLoad(f"{name} cannot be saved in {constants.HF_HUB_CACHE}.", remedy)
    if error.__cause__:
        return _explained(error.__cause__, name)
    remedy = "Check the network, or give a model's path."
    return CannotLoad(f"{name} is not on disk and the Hub cannot be reached.", remedy)


def _progress_bar(tell: Callable[[int], None]) -> type[tqdm]:
    """Tells the most bytes of a file that any bar has shown. Xet has two bars, and a retry may set one back."""
    furthest = 0

    class Bar(tqdm):
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            super().__init__(*args, **{**kwargs, "file": io.StringIO(), "disable": False})

        def display(self, *args: Any, **kwargs: Any) -> None:
            nonlocal furthest
            if self.n > furthest:
                furthest = self.n
                tell(furthest)

    return Bar
