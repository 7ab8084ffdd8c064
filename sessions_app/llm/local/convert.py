"""Turn a folder of Llama-family safetensors into one Q8_0 GGUF file, a tensor at a time."""

import glob
import math
import os
from contextlib import closing
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Format
from gguf.utility import LocalTensor, SafetensorsLocal
from numpy.typing import NDArray

from .architecture import WEIGHT_FILES, Config, read_config, read_tokenizer, unsupported
from .disk import require_room
from .progress import Progress, Report

ROWS_AT_ONCE = 1024  # bounds the memory that the largest tensor takes
FLOAT32 = np.dtype(np.float32)


def convert(folder: Path, target: Path, report: Report) -> None:
    """`target` appears whole or not at all."""
    for leftover in target.parent.glob(f"{glob.escape(target.name)}.*.partial"):
        leftover.unlink(missing_ok=True)
    partial = target.with_name(f"{target.name}.{os.getpid()}.partial")
    try:
        _write(folder, partial, report)
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def _write(folder: Path, path: Path, report: Report) -> None:
    config = read_config(folder)
    tensors = _find_tensors(folder, config)
    total = sum(_size(tensor) for tensor in tensors.values())
    report(Progress("converting", 0, total))
    require_room((path.parent, total))

    with closing(gguf.GGUFWriter(path, config.model_type)) as writer:
        _describe_model(writer, config)
        _describe_tokenizer(writer, folder, config)
        for name, tensor in tensors.items():
            writer.add_tensor_info(name, tensor.shape, FLOAT32, _size(tensor), _format(tensor))
        if stretched := config.rope["rope_type"] == "llama3":
            factors = _rope_factors(config)
            writer.add_tensor_info("rope_freqs.weight", factors.shape, FLOAT32, factors.nbytes)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()

        done = 0
        for name, tensor in tensors.items():
            data = _quantise(tensor)
            if ".attn_q." in name or ".attn_k." in name:
                data = _interleave(data, config.head_size)
            writer.write_tensor_data(data)
            done += data.nbytes
            report(Progress("converting", done, total))
        if stretched:
            writer.write_tensor_data(factors)


def _find_tensors(folder: Path, config: Config) -> dict[str, LocalTensor]:
    """The model's tensors, by llama.cpp's names."""
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    tensors = {}
    for path in sorted(folder.glob(WEIGHT_FILES)):
        try:
            found = SafetensorsLocal(path).tensors
        except ValueError as error:
            raise unsupported(f"its {path.name} is damaged") from error
        for name, tensor in found.items():
            if tensor.data_range.offset + tensor.data_range.size > path.stat().st_size:
                raise unsupported(f"its {path.name} is cut short")
            new_name = names.get_name(name, try_suffixes=(".weight", ".bias"))
            if not new_name or tensor.dtype not in ("BF16", "F16", "F32"):
                raise unsupported(f"it has a {tensor.dtype} tensor named {name}")
            tensors[new_name] = tensor
    if not tensors:
        raise unsupported("it has no safetensors weights")
    return tensors


def _describe_model(writer: gguf.GGUFWriter, config: Config) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_vocab_size(config.vocab_size)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads or config.num_attention_heads)
    writer.add_key_length(config.head_size)
    writer.add_value_length(config.head_size)
    writer.add_rope_dimension_count(config.head_size)
    writer.add_rope_freq_base(config.rope["rope_theta"])
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)


def _describe_tokenizer(writer: gguf.GGUFWriter, folder: Path, config: Config) -> None:
    tokenizer = read_tokenizer(folder)
    tokens = {index: (f"[PAD{index}]", gguf.TokenType.UNUSED) for index in range(config.vocab_size)}
    for text, index in tokenizer.model["vocab"].items():
        tokens[index] = text, gguf.TokenType.NORMAL
    for added in tokenizer.added_tokens:
        kind = gguf.TokenType.CONTROL if added.special else gguf.TokenType.USER_DEFINED
        tokens[added.id] = added.content, kind
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(tokenizer.splitter)
    writer.add_token_list([text for text, _ in tokens.values()])
    writer.add_token_types([kind for _, kind in tokens.values()])
    special = gguf.SpecialVocab(folder, load_merges=True, n_vocab=config.vocab_size)
    # Unless told, llama.cpp starts the prompt with a token that SmolLM3 was not trained with.
    special.add_special_token.setdefault("bos", False)
    special.add_to_gguf(writer)


def _format(tensor: LocalTensor) -> Format:
    block_size, _ = gguf.GGML_QUANT_SIZES[Format.Q8_0]
    fits = len(tensor.shape) == 2 and tensor.shape[1] % block_size == 0
    return Format.Q8_0 if fits else Format.F32


def _size(tensor: LocalTensor) -> int:
    return math.prod(gguf.quant_shape_to_byte_shape(tensor.shape, _format(tensor)))


def _quantise(tensor: LocalTensor) -> NDArray[Any]:
    rows = np.asarray(tensor.mmap_bytes()).reshape(tensor.shape[0], -1)
    pieces = np.array_split(rows, math.ceil(len(rows) / ROWS_AT_ONCE))
    floats = (gguf.dequantize(piece, Format[tensor.dtype]) for piece in pieces)
    return np.concatenate([gguf.quantize(piece, _format(tensor)) for piece in floats])


def _interleave(rows: NDArray[Any], head_size: int) -> NDArray[Any]:
    """Transformers rotates one half of a head against the other; llama.cpp rotates neighbours."""
    halves = rows.reshape(-1, 2, head_size // 2, rows.shape[1])
    return halves.swapaxes(1, 2).reshape(rows.shape)


def _rope_factors(config: Config) -> NDArray[np.float32]:
    """Llama 3.1 lengthens its context by slowing the slow rotations and keeping the fast ones."""
    rope, size = config.rope, config.head_size
    wavelengths = 2 * np.pi * rope["rope_theta"] ** (np.arange(0, size, 2) / size)
    turns = rope["original_max_position_embeddings"] / wavelengths
    kept = np.interp(turns, (rope["low_freq_factor"], rope["high_freq_factor"]), (0, 1))
    return np.asarray(1 / (kept + (1 - kept) / rope["factor"]), np.float32)
