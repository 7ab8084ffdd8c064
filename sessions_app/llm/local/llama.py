"""The child process that serves a model: `llama FILE WINDOW`. When ready, it prints its address."""

import os
import secrets
import sys
import threading
from pathlib import Path

import psutil
import xllamacpp

from . import child

# A small model can repeat itself until its window is full, and a rollover would let it go on.
MAX_REPLY_TOKENS = 1024
SMOLLM3_TEMPLATE = Path(__file__).with_name("smollm3.jinja")


def configure(weights: Path, window_tokens: int) -> xllamacpp.CommonParams:
    params = xllamacpp.CommonParams()
    params.model.path = str(weights)
    params.n_ctx = window_tokens
    params.n_predict = MAX_REPLY_TOKENS
    params.n_parallel = 1  # sessions take turns, and each has the whole window
    params.cache_prompt = True
    params.cache_ram_mib = 1024  # for the prompts of the sessions that are not running
    params.n_batch = 128  # a cancelled request is noticed only between batches
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = threads()
    params.sampling.temp, params.sampling.top_p = 0.6, 0.95

    # Any user or web page can reach a loopback port, but not a path that they cannot guess.
    params.hostnames = ["127.0.0.1"]
    params.api_prefix = f"/{secrets.token_hex(16)}"
    params.ui = params.endpoint_slots = False

    if is_smollm3(weights):
        params.chat_template = SMOLLM3_TEMPLATE.read_text()
    return params


def threads() -> int:
    """Every step waits for its slowest thread, so leave a core to others where there are many."""
    cores = psutil.cpu_count(logical=False) or 1
    if hasattr(os, "sched_getaffinity"):
        cores = min(cores, len(os.sched_getaffinity(0)))
    return cores if cores <= 4 else min(cores - 1, 16)


def is_smollm3(weights: Path) -> bool:
    # The architecture is a GGUF file's first field, and gguf's reader takes seconds to open one.
    with weights.open("rb") as file:
        return b"smollm3" in file.read(80)


def main(weights: str, window_tokens: str) -> None:
    child.end_with_parent()
    # Only the address goes to the app; whatever llama.cpp prints goes to the log.
    with os.fdopen(os.dup(1), "w") as app:
        os.dup2(2, 1)
        params = configure(Path(weights), int(window_tokens))
        server = xllamacpp.Server(params)
        print(f"{server.listening_address}{params.api_prefix}/v1", file=app)
    threading.Event().wait()


if __name__ == "__main__":
    main(*sys.argv[1:])
