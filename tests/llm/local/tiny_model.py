"""A two-layer Llama with random weights, laid out as a repository on the hub."""

import json

import gguf
import numpy as np
from gguf.vocab import bytes_to_unicode

TOKENS = [*bytes_to_unicode().values(), "hi", "<|im_end|>"]
WIDTH, HEADS, KV_HEADS, HEAD_SIZE, INNER = 64, 4, 2, 16, 80
CONFIG = {
    "model_type": "llama",
    "vocab_size": len(TOKENS),
    "hidden_size": WIDTH,
    "intermediate_size": INNER,
    "num_hidden_layers": 2,
    "num_attention_heads": HEADS,
    "num_key_value_heads": KV_HEADS,
    "max_position_embeddings": 16384,
    "rms_norm_eps": 1e-5,
    "rope_theta": 500.0,
    "eos_token_id": len(TOKENS) - 1,
}
TOKENIZER = {
    "model": {
        "type": "BPE",
        "vocab": {token: index for index, token in enumerate(TOKENS[:-1])},
        "merges": [["h", "i"]],
    },
    "added_tokens": [{"id": len(TOKENS) - 1, "content": TOKENS[-1], "special": True}],
    "pre_tokenizer": {"type": "ByteLevel"},
}


def weights():
    layer = {
        "input_layernorm": (WIDTH,),
        "post_attention_layernorm": (WIDTH,),
        "self_attn.q_proj": (WIDTH, WIDTH),
        "self_attn.k_proj": (KV_HEADS * HEAD_SIZE, WIDTH),
        "self_attn.v_proj": (KV_HEADS * HEAD_SIZE, WIDTH),
        "self_attn.o_proj": (WIDTH, WIDTH),
        "mlp.gate_proj": (INNER, WIDTH),
        "mlp.up_proj": (INNER, WIDTH),
        "mlp.down_proj": (WIDTH, INNER),
    }
    shapes = {f"layers.{n}.{name}": shape for n in range(2) for name, shape in layer.items()}
    shapes |= {"embed_tokens": (len(TOKENS), WIDTH), "norm": (WIDTH,)}
    random = np.random.default_rng(0)
    return {
        name: random.normal(len(shape) == 1, 0.15, shape).astype(np.float32)
        for name, shape in shapes.items()
    }


def files(dtype="BF16", **config):
    header, data = {}, b""
    for name, tensor in weights().items():
        raw = gguf.quantize(tensor, gguf.GGMLQuantizationType[dtype]).tobytes()
        header[f"model.{name}.weight"] = {
            "dtype": dtype,
            "shape": tensor.shape,
            "data_offsets": [len(data), len(data) + len(raw)],
        }
        data += raw
    head = json.dumps(header).encode()
    return {
        "config.json": json.dumps(CONFIG | config).encode(),
        "tokenizer.json": json.dumps(TOKENIZER).encode(),
        "model.safetensors": len(head).to_bytes(8, "little") + head + data,
    }


def save(folder, contents):
    folder.mkdir()
    for name, content in contents.items():
        (folder / name).write_bytes(content)
    return folder


def next_token_logprobs(tokens, frequencies):
    """Llama's forward pass as transformers defines it."""
    w = weights()
    angles = np.tile(np.outer(np.arange(len(tokens)), frequencies), 2)

    def norm(x, name):
        return x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-5) * w[name]

    def heads(x, name):
        split = (x @ w[name].T).reshape(len(tokens), -1, HEAD_SIZE).swapaxes(0, 1)
        return split.repeat(HEADS // len(split), axis=0)

    def rotate(x):
        first, second = np.split(x, 2, axis=-1)
        return x * np.cos(angles) + np.concatenate([-second, first], -1) * np.sin(angles)

    x = w["embed_tokens"][tokens]
    for layer in ("layers.0.", "layers.1."):
        h = norm(x, f"{layer}input_layernorm")
        q, k, v = (heads(h, f"{layer}self_attn.{name}_proj") for name in "qkv")
        scores = np.tril(np.exp(rotate(q) @ rotate(k).swapaxes(1, 2) / np.sqrt(HEAD_SIZE)))
        mixed = (scores / scores.sum(-1, keepdims=True) @ v).swapaxes(0, 1).reshape(x.shape)
        x = x + mixed @ w[f"{layer}self_attn.o_proj"].T
        h = norm(x, f"{layer}post_attention_layernorm")
        gate, up = (h @ w[f"{layer}mlp.{name}_proj"].T for name in ("gate", "up"))
        x = x + (gate / (1 + np.exp(-gate)) * up) @ w[f"{layer}mlp.down_proj"].T
    logits = norm(x[-1], "norm") @ w["embed_tokens"].T
    return logits - np.log(np.exp(logits).sum())
