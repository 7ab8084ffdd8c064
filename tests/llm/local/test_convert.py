import json

import httpx
import numpy as np
import pytest

from sessions_app.context.errors import Refused
from sessions_app.llm.local import server
from sessions_app.llm.local.convert import convert

from . import tiny_model

FREQUENCIES = 500.0 ** -(np.arange(8) / 8)
LLAMA3_ROPE = {
    "rope_type": "llama3",
    "factor": 8,
    "low_freq_factor": 1,
    "high_freq_factor": 4,
    "original_max_position_embeddings": 32,
}
# Of their 5.09, 2.34 and 1.08 turns in 32 tokens, the first is kept and the next two are blended.
LLAMA3_FREQUENCIES = FREQUENCIES * [1, 0.5164, 0.1475, *[1 / 8] * 5]


def post(model, path, **body):
    return httpx.post(server.base_url(model).removesuffix("v1") + path, json=body).json()


@pytest.mark.parametrize(
    ("options", "frequencies"),
    [
        ({"dtype": "BF16"}, FREQUENCIES),
        ({"dtype": "F16", "rope_scaling": LLAMA3_ROPE}, LLAMA3_FREQUENCIES),
        ({"dtype": "F32", "rope_theta": 7, "rope_parameters": {"rope_theta": 500}}, FREQUENCIES),
    ],
)
def test_converted_model_predicts_what_the_original_does(make_gguf, options, frequencies):
    prompt = np.random.default_rng(1).integers(256, size=40).tolist()
    # Half a UTF-8 character would come with no probabilities. They are taken before the grammar.
    one_letter = {"n_predict": 1, "grammar": 'root ::= "a"'}

    answer = post(make_gguf(**options), "completion", prompt=prompt, n_probs=50, **one_letter)

    top = answer["completion_probabilities"][0]["top_logprobs"]
    expected = tiny_model.next_token_logprobs(prompt, frequencies)[[token["id"] for token in top]]
    assert [token["logprob"] for token in top] == pytest.approx(expected, abs=0.1)


def test_tokenizer_keeps_its_merges_and_special_tokens_and_adds_none(make_gguf):
    answer = post(make_gguf(), "tokenize", content="hi!<|im_end|>", add_special=True)

    assert [tiny_model.TOKENS[index] for index in answer["tokens"]] == ["hi", "!", "<|im_end|>"]


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("config.json", {"model_type": "bert"}, "its architecture is bert"),
        ("config.json", {"model_type": "llama"}, "config.json cannot be read"),
        ("config.json", tiny_model.CONFIG | {"rope_scaling": {"type": "yarn"}}, "yarn"),
        ("config.json", tiny_model.CONFIG | {"num_hidden_layers": 1}, "tensor named model.layers"),
        ("tokenizer.json", tiny_model.TOKENIZER | {"pre_tokenizer": None}, "its tokenizer"),
        ("model.safetensors", "not weights", "is damaged"),
    ],
)
def test_what_cannot_be_converted_faithfully_is_refused(tmp_path, data_dir, name, content, reason):
    files = tiny_model.files() | {name: json.dumps(content).encode()}

    with pytest.raises(Refused, match=reason):
        convert(tiny_model.save(tmp_path / "tiny", files), data_dir / "tiny.gguf", print)

    assert not list(data_dir.iterdir())


def test_interrupted_conversion_leaves_nothing_and_clears_older_leftovers(tmp_path, data_dir):
    folder = tiny_model.save(tmp_path / "tiny", tiny_model.files())
    (data_dir / "tiny.gguf.1.partial").write_bytes(b"GGUF")

    def interrupt_halfway(progress):
        assert not (data_dir / "tiny.gguf").exists()
        if progress.done_bytes > progress.total_bytes / 2:
            raise SystemExit

    with pytest.raises(SystemExit):
        convert(folder, data_dir / "tiny.gguf", interrupt_halfway)

    assert not list(data_dir.iterdir())
