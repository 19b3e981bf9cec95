import shutil

import pytest

from helpdesk.triage.language_editing import add_language
from helpdesk.triage.signs import Pack, shipped_packs
from helpdesk.triage.starter import loading, upgrading

MESSAGES = """text,urgency,topic,syndrome
nyathi nigi liel,urgent,baby-health,constitutional
"erokamano, sista",routine,acknowledgement,
"""


@pytest.fixture
def ship(monkeypatch, tmp_path):
    """`ship()` makes the release hold a small pack for Dholuo, and no other starter messages."""
    shutil.copy(loading.STARTER_FOLDER / "labels.toml", tmp_path)
    (folder := tmp_path / "languages/luo/messages").mkdir(parents=True)
    monkeypatch.setattr(loading, "STARTER_FOLDER", tmp_path)

    def ship(*, fever=("liel",), stop=("weyo",), messages=MESSAGES):
        (folder / "messages.csv").write_text(messages)
        lines = {"phrases": {"fever": fever}, "shorthand": {}, "exceptions": {}}
        words = {"stop": stop, "negations": ("onge",)}
        pack = Pack("luo", "Dholuo", words, other_names=["Luo"], sign_lines=lines)
        monkeypatch.setitem(shipped_packs(), "luo", pack)
        upgrading._shipped_signs.cache_clear()

    yield ship
    upgrading._shipped_signs.cache_clear()


@pytest.fixture
def luo(desk, ship):
    ship()
    return add_language(code="luo", admin=None)
