"""Where a model comes from, and where its files are kept."""

from hashlib import sha256
from os.path import expanduser
from pathlib import Path

from django.conf import settings


def on_disk(model: str) -> Path | None:
    """The file or folder that the name points at, or None if it names something on the hub."""
    path = Path(expanduser(model))  # noqa: PTH111 (pathlib raises for an unknown ~user)
    too_short_for_hub = path.suffix == ".gguf" and len(path.parts) < 3
    if path.is_absolute() or model.startswith((".", "~")) or too_short_for_hub:
        return path.absolute()
    return None


def kept(model: str, suffix: str) -> Path:
    """One of the model's files in the data folder."""
    source = on_disk(model) or Path(model)
    digest = sha256(bytes(source)).hexdigest()[:8]
    return Path(settings.DATA_DIR, "models", f"{source.name[:50]}-{digest}{suffix}")


def weights(model: str) -> Path:
    """The GGUF file to serve. It exists only once it is whole."""
    source = on_disk(model)
    return source if source and source.suffix == ".gguf" else kept(model, ".gguf")
