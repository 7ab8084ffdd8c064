"""Read a safetensors model's description, and refuse what would not convert faithfully."""

from pathlib import Path
from typing import Any, TypeVar

import msgspec

from sessions_app.context.errors import Refused

T = TypeVar("T")

WEIGHT_FILES = "model*.safetensors"
FAMILIES = ("llama", "smollm3")  # llama.cpp has the same names for them
LLAMA3_SPLIT = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}|"
    r" ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
# How a tokenizer splits text before it merges, and llama.cpp's name for that.
SPLITTERS = {
    (LLAMA3_SPLIT, "ByteLevel"): "llama-bpe",
    ("Digits", "ByteLevel"): "smollm",
    ("ByteLevel",): "gpt-2",
}


class Config(msgspec.Struct):
    model_type: str
    vocab_size: int
    hidden_size: int
    intermediate_size: int
    num_hidden_layers: int
    num_attention_heads: int
    max_position_embeddings: int
    rms_norm_eps: float
    num_key_value_heads: int | None = None
    head_dim: int | None = None
    rope_theta: float = 10_000
    rope_scaling: dict[str, Any] | None = None
    rope_parameters: dict[str, Any] | None = None  # replaces the two above in transformers 5

    @property
    def head_size(self) -> int:
        return self.head_dim or self.hidden_size // self.num_attention_heads

    @property
    def rope(self) -> dict[str, Any]:
        given = self.rope_parameters or self.rope_scaling or {}
        return {"rope_theta": self.rope_theta, "rope_type": given.get("type", "default"), **given}


class AddedToken(msgspec.Struct):
    id: int
    content: str
    special: bool


class Tokenizer(msgspec.Struct):
    model: dict[str, Any]
    added_tokens: list[AddedToken] = []
    pre_tokenizer: dict[str, Any] | None = None

    @property
    def splitter(self) -> str:
        whole = self.pre_tokenizer or {}
        steps = whole.get("pretokenizers", [whole])
        names = tuple(step.get("pattern", {}).get("Regex") or step.get("type") for step in steps)
        return SPLITTERS.get(names, "")


def read_config(folder: Path) -> Config:
    family = _read(folder / "config.json", dict).get("model_type")
    if family not in FAMILIES:
        raise unsupported(f"its architecture is {family}, not Llama or SmolLM3")
    config = _read(folder / "config.json", Config)
    if config.rope["rope_type"] not in ("default", "llama3"):
        raise unsupported(f"it uses {config.rope['rope_type']} position scaling")
    return config


def read_tokenizer(folder: Path) -> Tokenizer:
    tokenizer = _read(folder / "tokenizer.json", Tokenizer)
    if tokenizer.model.get("type") != "BPE" or not tokenizer.splitter:
        raise unsupported("its tokenizer is not that of Llama 3, SmolLM or GPT-2")
    return tokenizer


def unsupported(reason: str) -> Refused:
    return Refused(
        f"This model cannot be converted: {reason}. "
        "Use a GGUF file of it, as in local:OWNER/REPOSITORY/FILE.gguf."
    )


def _read(path: Path, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(path.read_bytes(), type=shape)
    except FileNotFoundError as error:
        raise unsupported(f"it has no {path.name}") from error
    except msgspec.DecodeError as error:
        raise unsupported(f"its {path.name} cannot be read ({error})") from error
