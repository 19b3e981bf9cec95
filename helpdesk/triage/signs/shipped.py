"""The signs a new desk starts with. Their phrases are model-written and not clinically reviewed."""

import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from helpdesk.triage.signs.packs import (
    ENGLISH,
    SHORTHAND,
    STARTER_FOLDER,
    Pack,
    default_codes,
    shipped_packs,
)
from helpdesk.triage.signs.phrases import EXCEPT

Group = Literal["mother", "baby", "safety"]


@dataclass(frozen=True, kw_only=True)
class ShippedSign:
    slug: str
    name: str
    group: Group
    minimum_urgency: Literal["emergency", "urgent"]
    phrases: Mapping[str, Sequence[str]]
    exceptions: Sequence[str]
    flag: Literal["", "unsafe", "baby_loss"] = ""
    stage_minimums: Sequence[str] = ()
    keeps_minimum: bool = False


def shipped_signs(codes: Iterable[str] | None = None) -> list[ShippedSign]:
    """The mother's, the baby's, then safety, in these languages or else the default ones."""
    wanted, shipped = set(default_codes() if codes is None else codes), shipped_packs()
    packs = [pack for code, pack in shipped.items() if code in wanted]
    definitions = tomllib.loads((STARTER_FOLDER / "signs.toml").read_text(encoding="utf-8"))
    signs = [
        ShippedSign(
            slug=slug,
            phrases={c: lines for pack in packs for c, lines in _lines(pack, slug) if lines},
            exceptions=shipped[ENGLISH].sign_lines["exceptions"].get(slug, ()),
            **definition,
        )
        for slug, definition in definitions.items()
    ]
    return sorted(signs, key=lambda sign: (get_args(Group).index(sign.group), sign.name))


def _lines(pack: Pack, slug: str) -> list[tuple[str, list[str]]]:
    """English exceptions are the sign's own. Another language's stand among its phrases."""
    lines = {kind: list(by_sign.get(slug, ())) for kind, by_sign in pack.sign_lines.items()}
    if pack.code == ENGLISH:
        return [(ENGLISH, lines["phrases"]), (SHORTHAND, lines["shorthand"])]
    return [(pack.code, lines["phrases"] + [EXCEPT + line for line in lines["exceptions"]])]
