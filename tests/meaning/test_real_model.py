"""The extra itself, with the smallest model. `make test-meaning` runs these."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from helpdesk.encoder import EncoderError
from helpdesk.triage.meaning import import_extra
from helpdesk.triage.models import Example, Label, Language
from helpdesk.triage.starter.loading import starter_examples
from tests.meaning.conftest import run

pytestmark = pytest.mark.downloads

MODEL = "sentence-transformers/all-MiniLM-L6-v2"


def prepare(model, parent):
    return import_extra("preparing").prepare(str(model), parent)


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    return prepare(MODEL, tmp_path_factory.mktemp("encoders"))


@pytest.fixture(scope="module")
def encoder(prepared):
    return import_extra("encoding").Encoder(prepared)


@pytest.fixture
def source(prepared, tmp_path):
    """A copy of the model's own folder."""
    cached = import_extra("preparing").snapshot_download(MODEL, allow_patterns=["*.json"])
    return Path(shutil.copytree(cached, tmp_path / "my-model"))


def test_a_paraphrase_is_nearer_than_a_text_with_the_same_words(encoder):
    texts = ["my baby has a fever", "the infant's temperature is high", "my baby has a new hat"]
    first, paraphrase, other = encoder.encode(texts).astype(float)
    assert first @ paraphrase > first @ other


def test_any_text_has_one_vector_whatever_its_batch(encoder):
    texts = ["", "ok", "no", "\ud800\0 [SEP] 🙏", "word " * 100_000, "my baby is not feeding"]
    assert np.array_equal(encoder.encode(texts), [encoder.encode([text])[0] for text in texts])


def test_a_model_is_the_same_by_name_from_its_folder_or_prepared(prepared, source, tmp_path):
    assert {prepare(each, tmp_path / "new").name for each in (source, prepared)} == {prepared.name}


@pytest.mark.parametrize(
    ("file", "content", "reason"),
    [
        ("config.json", '{"model_type": "mpnet"}', "model_type is mpnet"),
        ("1_Pooling/config.json", '{"pooling_mode_max_tokens": true}', "pooling is max_tokens"),
        ("modules.json", '[{"type": "its.own.Code"}]', "parts are Code"),
        ("modules.json", "[", "damaged"),
        ("model.safetensors", "cut short", "damaged"),
        ("model.safetensors", None, "no model.safetensors"),
    ],
)
def test_another_kind_of_model_is_refused_with_the_reason(source, tmp_path, file, content, reason):
    (source / file).unlink()
    if content:
        (source / file).write_text(content)
    with pytest.raises(EncoderError, match=reason):
        prepare(source, tmp_path / "new")
    assert not any((tmp_path / "new").iterdir())


def test_triage_uses_the_model_once_it_is_on(desk, prepared, tmp_path, catch_up):
    ids = {(label.scheme, label.slug): label.pk for label in Label.objects.all()}
    starter = starter_examples(Language.objects.filter(code="en"), ids)
    Example.objects.bulk_create(starter[::10])
    catch_up()
    (tmp_path / "new.csv").write_text("text\nwhich foods suit an infant\n")
    before = json.loads(run("triage", tmp_path / "new.csv"))["topic"]
    assert MODEL in run("meaning", "on", "--model", prepared)
    after = json.loads(run("triage", tmp_path / "new.csv"))["topic"]
    assert after["probabilities"]["feeding"] > before["probabilities"]["feeding"]

    # This encoder knows only English, so it must not pass any of these as Routine.
    unread = ["kichanga changu hakipumui", "ህፃኑ መተንፈስ አቅቶታል", "बच्चा सांस नहीं ले रहा", "xqzv jjkw"]
    (tmp_path / "new.csv").write_text("\n".join(["text", *unread]))
    results = map(json.loads, run("triage", tmp_path / "new.csv").splitlines())
    assert [each["band"] == "routine" for each in results] == [False] * len(unread)
