"""From a Sentence Transformers model to a folder that `Encoder` can load, with no network.

CTranslate2's own converter needs PyTorch, which is gigabytes. This one reads only JSON and
safetensors, so nothing in a model's files is ever run.
"""

import hashlib
import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
from ctranslate2 import specs
from ctranslate2.specs.common_spec import EmbeddingsMerge
from huggingface_hub import snapshot_download
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from helpdesk.encoder import MANIFEST, EncoderError

WEIGHTS = "model.safetensors"
ROWS_AT_ONCE = 10_000
"""LaBSE's table of words is 1.5 GB, so it is never held whole."""

POOLINGS = {"cls": "cls", "cls_token": "cls", "mean": "mean", "mean_tokens": "mean"}


class Layout(NamedTuple):
    """What a model's own configuration says that it is."""

    bert: dict[str, Any]
    pooling: str
    most_tokens: int
    lower_case: bool
    dense: Path | None


def prepare(model: str, parent: Path) -> Path:
    """Convert a model, given by its name on the hub or its folder, to a new folder in `parent`.

    The folder is named by a digest of its contents, so equal names mean equal encoders. A folder
    that was prepared before, perhaps on another host, is copied.
    """
    source = Path(model).expanduser()
    name = source.resolve().name if source.is_dir() else model
    try:
        parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix="unfinished-", dir=parent) as scratch:
            folder = Path(scratch, "encoder")
            if (source / MANIFEST).is_file():
                shutil.copytree(source, folder)
            else:
                _convert(source if source.is_dir() else _download(model), folder, name)
            target = parent / _digest(folder)
            if target.exists():  # It may have been damaged since.
                target.rename(Path(scratch, "replaced"))
            return folder.rename(target)
    except OSError as error:
        raise EncoderError(f"{model} could not be prepared: {error}") from error
    except (LookupError, TypeError, ValueError, SafetensorError) as error:
        raise _unsuitable(f"its files are damaged or of another kind ({error!r})") from error


def _download(name: str) -> Path:
    # The small files come first, so that an unsuitable model is refused before its weights come.
    _read_layout(_fetch(name, ["*.json"]))
    return _fetch(name, ["*.json", WEIGHTS, f"*/{WEIGHTS}"])


def _fetch(name: str, patterns: list[str]) -> Path:
    try:
        return Path(snapshot_download(name, allow_patterns=patterns))
    except Exception as error:  # The hub's client lets its HTTP library's errors through.
        reason = str(error).strip().partition("\n")[0]
        raise EncoderError(
            f"{name} is not a folder, and could not be downloaded from Hugging Face: {reason}"
        ) from error


def _unsuitable(reason: str) -> EncoderError:
    return EncoderError(
        f"That model cannot be used: {reason}. Choose a Sentence Transformers model built on BERT,"
        " such as sentence-transformers/LaBSE or sentence-transformers/all-MiniLM-L6-v2."
    )


def _existing(path: Path) -> Path:
    if not path.is_file():
        raise _unsuitable(f"it has no {path.name}")
    return path


def _read_json(path: Path) -> Any:
    return json.loads(_existing(path).read_bytes())


def _read_layout(source: Path) -> Layout:
    modules = _read_json(source / "modules.json")
    kinds = [module["type"].rpartition(".")[2] for module in modules]
    if kinds[-1] == "Normalize":  # Every vector is brought to one length in any case.
        kinds.pop()
    if kinds not in (["Transformer", "Pooling"], ["Transformer", "Pooling", "Dense"]):
        raise _unsuitable(f"its parts are {', '.join(kinds)}")

    bert = _read_json(source / "config.json")
    wanted = {"model_type": "bert", "hidden_act": "gelu", "position_embedding_type": "absolute"}
    for setting, value in wanted.items():
        if bert.get(setting, value) != value:
            raise _unsuitable(f"its {setting} is {bert[setting]}")

    pooling = _read_json(source / modules[1]["path"] / "config.json")
    # Older models have a flag for each way of pooling, and newer ones name theirs.
    flags = [key for key, is_on in pooling.items() if key.startswith("pooling_mode_") and is_on]
    mode = pooling.get("pooling_mode") or " and ".join(flags).replace("pooling_mode_", "")
    if mode not in POOLINGS:
        raise _unsuitable(f"its pooling is {mode}")

    dense = source / modules[2]["path"] if "Dense" in kinds else None
    if dense and not _read_json(dense / "config.json")["activation_function"].endswith(".Tanh"):
        raise _unsuitable("its dense layer does not end in tanh")

    sentence = _read_json(source / "sentence_bert_config.json")
    positions = bert["max_position_embeddings"]
    most_tokens = min(sentence.get("max_seq_length") or positions, positions)
    return Layout(bert, POOLINGS[mode], most_tokens, sentence.get("do_lower_case", False), dense)


def _convert(source: Path, folder: Path, name: str) -> None:
    layout = _read_layout(source)
    folder.mkdir()
    shutil.copyfile(_existing(source / "tokenizer.json"), folder / "tokenizer.json")
    with safe_open(_existing(source / WEIGHTS), "numpy") as weights:
        spec = _describe_bert(layout.bert, weights)
    spec.validate()
    spec.save(str(folder))
    if layout.dense:
        shutil.copyfile(_existing(layout.dense / WEIGHTS), folder / "dense.safetensors")
    manifest = {
        "name": name,
        "pooling": layout.pooling,
        "most_tokens": layout.most_tokens,
        "lower_case": layout.lower_case,
    }
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=2))


def _describe_bert(config: dict[str, Any], weights: Any) -> Any:
    """CTranslate2's description of the network, with each weight under its name there."""

    def read(name: str) -> NDArray[np.float32]:
        return np.asarray(weights.get_tensor(name), np.float32)

    def set_table(spec: Any, *names: str) -> None:
        """As 8-bit integers, each row with its own scale. Several tables are stacked."""
        rows, scales = [], []
        for table in (weights.get_slice(f"{name}.weight") for name in names):
            length = table.get_shape()[0]
            for start in range(0, length, ROWS_AT_ONCE):
                part = np.asarray(table[start : min(start + ROWS_AT_ONCE, length)], np.float32)
                scales.append(127 / np.abs(part).max(axis=1).clip(min=1e-20))
                rows.append(np.rint(part * scales[-1][:, None]).astype(np.int8))
        spec.weight, spec.weight_scale = np.concatenate(rows), np.concatenate(scales)

    def set_linear(spec: Any, *names: str) -> None:
        set_table(spec, *names)
        spec.bias = np.concatenate([read(f"{name}.bias") for name in names])

    def set_norm(spec: Any, name: str) -> None:
        spec.gamma, spec.beta = read(f"{name}.LayerNorm.weight"), read(f"{name}.LayerNorm.bias")

    encoder = specs.TransformerEncoderSpec(
        config["num_hidden_layers"],
        config["num_attention_heads"],
        pre_norm=False,
        activation=specs.Activation.GELU,
        layernorm_embedding=True,
        num_source_embeddings=2,
        embeddings_merge=EmbeddingsMerge.ADD,
    )
    encoder.scale_embeddings = False
    set_table(encoder.embeddings[0], "embeddings.word_embeddings")
    set_table(encoder.embeddings[1], "embeddings.token_type_embeddings")
    encoder.position_encodings.encodings = read("embeddings.position_embeddings.weight")
    set_norm(encoder.layernorm_embedding, "embeddings")
    for number, layer in enumerate(encoder.layer):
        name, attention = f"encoder.layer.{number}", layer.self_attention
        projections = (f"{name}.attention.self.{each}" for each in ("query", "key", "value"))
        set_linear(attention.linear[0], *projections)
        set_linear(attention.linear[1], f"{name}.attention.output.dense")
        set_norm(attention.layer_norm, f"{name}.attention.output")
        set_linear(layer.ffn.linear_0, f"{name}.intermediate.dense")
        set_linear(layer.ffn.linear_1, f"{name}.output.dense")
        set_norm(layer.ffn.layer_norm, f"{name}.output")

    spec = specs.TransformerEncoderModelSpec(encoder)
    spec.config.layer_norm_epsilon = config["layer_norm_eps"]
    # It is given token ids, so it needs a vocabulary only of the right size.
    spec.register_vocabulary([spec.config.unk_token] * spec.get_vocabulary_size())
    return spec


def _digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(folder.iterdir()):
        if path.name == MANIFEST:  # A model is the same whatever it was called.
            digest.update(json.dumps(_read_json(path) | {"name": ""}).encode())
        elif not path.name.startswith("."):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:16]
