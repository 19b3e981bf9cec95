"""A language's words, and the packs that ship. Those are model-written and unchecked."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from helpdesk.triage.signs.words import read_word_lists, tidy

STARTER_FOLDER = Path(__file__).parent.parent / "starter"
ENGLISH = "en"
"""Every desk has it, since mothers mix it into every other language."""
SHORTHAND = "sms"
"""A sign keeps its phrases in SMS shorthand under this code. They belong to the English pack."""

Lists = Mapping[str, Sequence[str]]


class WordList(NamedTuple):
    section: str
    title: str
    meaning: str


_LISTS = read_word_lists("word_lists.toml")
_GROUPS = {f"[{name}]": group for name, group in _LISTS.pop("groups").items()}
GROUPS: dict[str, str] = {name: group["meaning"] for name, group in _GROUPS.items()}
"""What each word group means, by its name in a phrase."""
ANYWHERE = {name for name, group in _GROUPS.items() if group.get("anywhere")}
"""These say who the message is about, and so count at any distance."""
WORD_LISTS = {
    name: WordList(section, *wording)
    for section, lists in _LISTS.items()
    for name, wording in lists.items()
} | {name: WordList("groups", f"Word group {name}", meaning) for name, meaning in GROUPS.items()}


@dataclass(frozen=True)
class Pack:
    code: str
    name: str
    words: Lists = field(default_factory=dict)
    """By their names in `WORD_LISTS`."""
    other_names: Sequence[str] = ()
    is_default: bool = False
    """Whether a desk has it until an admin chooses."""
    is_read_with_english: bool = False
    """Whether its words count in every message. Such packs were written and tested together."""
    sign_lines: Mapping[str, Lists] = field(default_factory=dict, repr=False)
    """The shipped phrases, shorthand and exceptions, each by sign. A desk's are on its signs."""
    context: Mapping[str, str] = field(default_factory=dict, repr=False)
    stages: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """More cues for context.toml and stages.toml. They are patterns, so no admin edits them."""


@cache
def shipped_packs() -> dict[str, Pack]:
    """By code: English, and then the rest in order of name."""
    packs = map(_read_pack, STARTER_FOLDER.glob("languages/*/pack.toml"))
    return {pack.code: pack for pack in sorted(packs, key=listing_order)}


def default_codes() -> list[str]:
    return [code for code, pack in shipped_packs().items() if pack.is_default]


def listing_order(pack: Pack) -> tuple[bool, str]:
    return pack.code != ENGLISH, pack.name.casefold()


def _read_pack(path: Path) -> Pack:
    source = tomllib.loads(path.read_text(encoding="utf-8"))
    groups = {f"[{name}]": words for name, words in source.pop("groups", {}).items()}
    words = {
        name: _list_words(listed.split() if isinstance(listed, str) else listed)
        for name, listed in (source.pop("words", {}) | groups).items()
    }
    sign_lines = {
        kind: {slug: _list_lines(lines) for slug, lines in source.pop(kind, {}).items()}
        for kind in ("phrases", "shorthand", "exceptions")
    }
    return Pack(code=path.parent.name, words=words, sign_lines=sign_lines, **source)


def _list_words(words: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(tidy(word.casefold()) for word in words))


def _list_lines(text: str) -> list[str]:
    return list(dict.fromkeys(" ".join(line.split()) for line in text.splitlines() if line.strip()))
