"""Find danger signs in a message, from phrases that a nurse lead can edit. Needs no Django."""

from helpdesk.triage.signs.context import Context
from helpdesk.triage.signs.lexicon import Packs
from helpdesk.triage.signs.matcher import SignMatch, SignMatcher, SignRule
from helpdesk.triage.signs.packs import Pack, shipped_packs
from helpdesk.triage.signs.phrases import PhraseError, check_phrase
from helpdesk.triage.signs.shipped import ShippedSign, shipped_signs

__all__ = [
    "Context",
    "Pack",
    "Packs",
    "PhraseError",
    "ShippedSign",
    "SignMatch",
    "SignMatcher",
    "SignRule",
    "check_phrase",
    "shipped_packs",
    "shipped_signs",
]
