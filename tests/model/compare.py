"""Compares annal's vectors and speed with sentence-transformers on PyTorch.

compare.py BINARY STORE, where the store has a model installed. Both read that model's files.
"""

import json
import os
import random
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from sentence_transformers import SentenceTransformer
from transformers import PreTrainedTokenizerFast

Vectors = NDArray[np.float32]

# In any coordinate of a vector of length 1. One wrong token moves some by about 1e-2.
TOLERANCE = 1e-4
SLOWEST_RATIO = 2.0
MEMORIES = 128
ROUNDS = 3
BATCH_SIZES = (8, 32)

# As the models' makers give them, so that a wrong prefix in annal shows.
PREFIXES = {
    "intfloat/e5-small-v2": ("query: ", "passage: "),
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": ("", ""),
    "sentence-transformers/all-MiniLM-L6-v2": ("", ""),
}

QUERY = "What should I cook for someone who avoids dairy?"
SENTENCES = [
    "Orders are stored in PostgreSQL.",
    "Maria cannot digest lactose, so she takes oat milk in her coffee.",
    "The deploy on 3 May failed because the migration locked the invoices table.",
    "Thanks!",
    "We agreed to keep refunds out of the nightly batch until finance has signed off.",
    "His daughter started violin lessons last autumn and practises before school.",
    "Run the linter before you push; the pipeline rejects unformatted files.",
    "I went hiking by the lake on Sunday, and the weather held all day.",
]
ODD_TEXTS = [
    "",
    " \n\t",
    "Die Rückerstattung dauert eine Woche, außer an Feiertagen.",
    "Заказы хранятся в базе данных.",
    "注文はデータベースに保存されます。退款需要一周。",
    "يتم تخزين الطلبات في قاعدة البيانات",
    "Cafe\u0301 \ufb01ne \u200b\U0001f600 \x00 [SEP] </s> fn main() { x += 1; }",
    "x" * 300,
    " ".join(SENTENCES * 200),
]


@dataclass
class Run:
    query: Vectors
    texts: Vectors
    seconds: dict[str, float]


@dataclass
class Annal:
    binary: str
    store: str

    def model(self, *args: str, given: str = "") -> Any:
        command = [self.binary, "--store", self.store, "--no-project", "--json", "model", *args]
        done = subprocess.run(command, input=given, stdout=subprocess.PIPE, text=True, check=True)
        return json.loads(done.stdout)

    def embed(self, texts: list[str]) -> Run:
        reply = self.model("embed", QUERY, "-", given=json.dumps(texts))
        query = np.array([reply["query"]], dtype=np.float32)
        return Run(query, np.array(reply["texts"], dtype=np.float32), reply["seconds"])


def difference(ours: Vectors, theirs: Vectors) -> float:
    if ours.shape != theirs.shape or not np.isfinite(ours).all():
        return float("inf")
    return float(np.abs(ours - theirs).max())


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main(annal: Annal) -> list[str]:
    installed = annal.model("status")["installed"]
    query_prefix, text_prefix = PREFIXES[installed["name"]]
    cores = len(os.sched_getaffinity(0))
    torch.set_num_threads(cores)
    model = SentenceTransformer(installed["folder"], device="cpu", local_files_only=True)
    # annal installs no tokenizer_config.json, without which a BERT's would be taken for WordPiece.
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_file=f"{installed['folder']}/tokenizer.json",
        model_max_length=model.max_seq_length,
    )
    tokenizer.pad_token = "<pad>" if "<pad>" in tokenizer.get_vocab() else "[PAD]"
    model[0].processor = tokenizer

    def reference(prefix: str, texts: list[str], batch_size: int = 8) -> Vectors:
        inputs = [prefix + text for text in texts]
        vectors = model.encode(inputs, batch_size=batch_size, normalize_embeddings=True)
        return np.asarray(vectors, dtype=np.float32)

    faults = []
    texts = SENTENCES + ODD_TEXTS
    ours, theirs = annal.embed(texts), reference(text_prefix, texts)
    differences = {
        repr(text[:40]): difference(ours.texts[index], theirs[index])
        for index, text in enumerate(texts)
    }
    differences["the query"] = difference(ours.query, reference(query_prefix, [QUERY]))
    faults += [f"{what} differs by {by:.1e}" for what, by in differences.items() if by > TOLERANCE]
    if difference(ours.texts[:1], reference(text_prefix, [texts[0][:-1]])) <= TOLERANCE:
        faults.append("the comparison misses a full stop that was left out")

    # The two take turns, and each is judged by its best, since other work may share the machine.
    chance = random.Random(1)
    memories = [" ".join(chance.sample(SENTENCES, chance.randint(1, 4))) for _ in range(MEMORIES)]
    runs, their_times = [], []
    for _ in range(ROUNDS):
        runs.append(annal.embed(memories))
        for size in BATCH_SIZES:
            their_times.append(timed(partial(reference, text_prefix, memories, size)))
    best = {what: min(run.seconds[what] for run in runs) for what in runs[0].seconds}
    ratio = best["texts"] / min(their_times)
    tokens = np.mean([len(model.tokenizer(text_prefix + text)["input_ids"]) for text in memories])

    print(f"{installed['name']}, on {cores} cores")
    print(f"  largest difference in a coordinate: {max(differences.values()):.1e}")
    print(
        f"  a memory of {tokens:.0f} tokens, in a batch of {MEMORIES}:"
        f" {best['texts'] / MEMORIES * 1000:.1f} ms,"
        f" PyTorch {min(their_times) / MEMORIES * 1000:.1f} ms, ratio {ratio:.2f}"
    )
    print(
        f"  a query: {best['next_query'] * 1000:.0f} ms;"
        f" the first, with checking and loading: {best['first_query'] * 1000:.0f} ms"
    )
    if ratio > SLOWEST_RATIO:
        faults.append(f"a batch takes over {SLOWEST_RATIO} times as long as with PyTorch")
    return faults


if __name__ == "__main__":
    found = main(Annal(binary=sys.argv[1], store=sys.argv[2]))
    sys.exit("\n".join(f"error: {fault}" for fault in found) or None)
