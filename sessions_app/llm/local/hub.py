"""Download from the Hugging Face hub into its usual cache. Only the installer imports this."""

from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import httpx2
from huggingface_hub import errors, get_cached_repo_tree, hf_hub_download, snapshot_download
from tqdm import tqdm

from sessions_app.context.errors import Refused

from .architecture import WEIGHT_FILES, read_config, read_tokenizer
from .disk import require_room
from .progress import Progress, Report

SMALL_FILES = ["config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja"]
CONVERTED_SHARE = 8.5 / 16  # bits for each weight, after and before


def download_gguf(name: str, report: Report) -> Path:
    """Fetch `owner/repository/file.gguf`."""
    *parts, file = name.split("/", 2)
    repository = "/".join(parts)
    with _plain_errors(repository):
        folder = Path(snapshot_download(repository, allow_patterns=SMALL_FILES[0]))
        sizes = {path: size for path, size in _sizes(repository).items() if path == file}
        if not sizes:
            raise Refused(f"{repository} has no file named {file}. Check the name.")
        require_room(_room_for(folder, sizes))
        _download(repository, folder, sizes, report)
    return folder / file


def download_repository(repository: str, destination: Path, report: Report) -> Path:
    """Fetch what a conversion needs, having checked that it can succeed in `destination`."""
    with _plain_errors(repository):
        folder = Path(snapshot_download(repository, allow_patterns=SMALL_FILES))
        listed = _sizes(repository)
        sizes = {path: size for path, size in listed.items() if fnmatch(path, WEIGHT_FILES)}
        if not sizes:
            raise Refused(
                f"{repository} has no safetensors weights. If it holds GGUF files, name one, "
                f"as in local:{repository}/FILE.gguf."
            )
        read_config(folder)
        read_tokenizer(folder)
        converted_bytes = int(sum(sizes.values()) * CONVERTED_SHARE)
        require_room(_room_for(folder, sizes), (destination, converted_bytes))
        _download(repository, folder, sizes, report)
    return folder


def _sizes(repository: str) -> dict[str, int]:
    return {file.path: file.size for file in get_cached_repo_tree(repository)}


def _room_for(folder: Path, sizes: dict[str, int]) -> tuple[Path, int]:
    missing = sum(size for path, size in sizes.items() if not (folder / path).exists())
    return folder.parent.parent, missing  # a snapshot's folder appears with its first file


def _download(repository: str, folder: Path, sizes: dict[str, int], report: Report) -> None:
    finished, shown, total = 0, 0, sum(sizes.values())

    class Bar(tqdm):
        def display(self, *args: Any, **kwargs: Any) -> None:
            nonlocal shown
            # A file may have two bars, for bytes received and bytes written.
            shown = min(max(shown, finished + int(self.n)), total)
            report(Progress("downloading", shown, total))

    for path, size in sizes.items():
        hf_hub_download(repository, path, revision=folder.name, tqdm_class=Bar)
        finished += size


@contextmanager
def _plain_errors(repository: str) -> Iterator[None]:
    try:
        yield
    except errors.GatedRepoError as error:
        raise Refused(
            f"{repository} is gated. Accept its terms on Hugging Face, set HF_TOKEN and try again."
        ) from error
    except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
        raise Refused(
            f"Hugging Face has no model named {repository}. "
            "Check the name, or set HF_TOKEN if the model is private."
        ) from error
    except (errors.LocalEntryNotFoundError, httpx2.HTTPError) as error:
        cause = error.__cause__ if isinstance(error, errors.LocalEntryNotFoundError) else error
        if isinstance(cause, errors.HfHubHTTPError):
            raise Refused(
                f"Hugging Face answered {cause.response.status_code} for {repository}. "
                "Check the name, or try again later."
            ) from error
        raise Refused(
            f"Cannot reach Hugging Face to download {repository}. "
            "Check the connection, then try again."
        ) from error
