"""Running a prepared model on the CPU."""

import json
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ctranslate2
import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file
from tokenizers import Tokenizer, Truncation

from classifier import round_vectors
from helpdesk.encoder import MANIFEST, EncoderError

TOKENS_AT_ONCE = 512
CHARACTERS_PER_TOKEN = 20
"""More than any language averages, so a huge text can be cut before it is tokenised."""


class Encoder:
    """A folder from `prepare`, in memory. Two threads can use it at once."""

    def __init__(self, folder: Path, *, cores: int = 1) -> None:
        """`cores` is how many one call of `encode` may keep busy."""
        self._cores = cores
        try:
            manifest = json.loads((folder / MANIFEST).read_bytes())
            self.name: str = manifest["name"]
            self._pooling, self._lower_case = manifest["pooling"], manifest["lower_case"]
            self._most_characters = manifest["most_tokens"] * CHARACTERS_PER_TOKEN
            tokenizer = Tokenizer.from_file(folder / "tokenizer.json")
            tokenizer.padding, tokenizer.truncation = None, Truncation(manifest["most_tokens"])
            self._tokenizer = tokenizer.compile()
            del tokenizer
            dense = folder / "dense.safetensors"
            self._dense = load_file(dense) if dense.exists() else None
            self._network = ctranslate2.Encoder(
                str(folder), compute_type="int8", inter_threads=max(cores, 2), intra_threads=1
            )
            self.dimensions: int = self._run([self._tokenise("")]).shape[1]
        except Exception as error:  # Three native libraries, each with errors of its own.
            raise EncoderError(f"The encoder in {folder} could not be loaded: {error}") from error

    def encode(self, texts: Sequence[str]) -> NDArray[np.int8]:
        """A row for each text. Only the start of a long text is read.

        Only texts with equally many tokens share a batch, so no time is spent on padding. Another
        processor may round differently: whatever must be unlearned exactly needs a stored vector.
        """
        tokens = list(map(self._tokenise, texts))
        rows_by_length = defaultdict(list)
        for row, ids in enumerate(tokens):
            rows_by_length[len(ids)].append(row)
        batches = []
        for length, rows in rows_by_length.items():
            size = max(TOKENS_AT_ONCE // length, 1)
            batches += [rows[start : start + size] for start in range(0, len(rows), size)]

        vectors = np.empty((len(texts), self.dimensions), np.int8)
        try:
            with ThreadPoolExecutor(self._cores) as pool:
                results = pool.map(self._run, ([tokens[row] for row in rows] for rows in batches))
                for rows, result in zip(batches, results, strict=True):
                    vectors[rows] = result
        except (MemoryError, RuntimeError, ValueError) as error:
            raise EncoderError(f"The encoder failed ({type(error).__name__}).") from None
        return vectors

    def _tokenise(self, text: str) -> list[int]:
        text = text[: self._most_characters].encode(errors="replace").decode().strip()
        # A model that tells capitals apart has seen few words that are written wholly in them.
        text = text.lower() if self._lower_case or text.isupper() else text
        # Her "[SEP]" is text like any other.
        ids: list[int] = self._tokenizer.encode(text, encode_special_tokens=True).ids
        return ids

    def _run(self, tokens: list[list[int]]) -> NDArray[np.int8]:
        states = np.array(self._network.forward_batch(tokens).last_hidden_state, np.float64)
        pooled = states[:, 0] if self._pooling == "cls" else states.mean(axis=1)
        if self._dense:
            weight, bias = self._dense["linear.weight"], self._dense.get("linear.bias", 0)
            pooled = np.tanh(pooled @ weight.T + bias)
        return round_vectors(pooled)
