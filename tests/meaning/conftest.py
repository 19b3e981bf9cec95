"""A stand-in for the extra, so that the desk's logic is tested with no download."""

import io
import zlib
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from django.core.management import call_command

from classifier import round_vectors
from helpdesk.inbox.refining import Refiner
from helpdesk.triage import meaning
from helpdesk.triage.assessment import Assessor
from tests.desk_fixtures import ROUTINE, URGENT

UNWELL, WELL = "በጣም አሞኛል", "ቀጠሮዬ መቼ ነው"  # In a script that the small desk has never met.
FIRST_HALF, SECOND_HALF = "when is the clinic open", "can my baby drink water"
MEANINGS = {UNWELL: URGENT, WELL: ROUTINE, f"{FIRST_HALF}\n{SECOND_HALF}": URGENT}
SIZES = {"sentence-transformers/LaBSE": 16, "smaller": 8}


class StandInEncoder:
    def __init__(self, folder, cores):
        self.name = (folder / "name").read_text()

    def encode(self, texts):
        draws = (np.random.default_rng(zlib.crc32(text.encode())) for text in texts)
        return round_vectors(np.array([each.normal(size=SIZES[self.name]) for each in draws]))


def prepare_stand_in(model, parent):
    folder = Path(parent, f"size-{SIZES[model]}")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "name").write_text(model)
    return folder


def run(*arguments):
    printed = io.StringIO()
    call_command(*map(str, arguments), stdout=printed, stderr=io.StringIO())
    return printed.getvalue()


@pytest.fixture(autouse=True)
def own_data_folder(settings, tmp_path):
    settings.DATA_DIR = tmp_path
    yield
    meaning.unload_encoder()


@pytest.fixture
def stand_in(desk, monkeypatch):
    """Its vectors mean nothing, so a text that has one is scored as its entry in `MEANINGS`."""
    extra = SimpleNamespace(Encoder=StandInEncoder, prepare=prepare_stand_in)
    monkeypatch.setattr(meaning, "import_module", lambda name: extra)
    by_words = Assessor.assess

    def assess(self, texts, known_signs=None, recorded=None, vectors=None):
        pairs = zip(texts, vectors or [None] * len(texts), strict=True)
        meant = [MEANINGS.get(text, text) if vector else text for text, vector in pairs]
        return by_words(self, meant, known_signs, recorded)

    monkeypatch.setattr(Assessor, "assess", assess)


@pytest.fixture
def refiner(stand_in):
    """Meaning is on, and an outside worker has just started."""
    run("meaning", "on")
    worker = Refiner()
    worker.check_encoder()
    return worker
