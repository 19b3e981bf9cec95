import pytest

from helpdesk.triage.signs import Context, SignMatcher, SignRule, shipped_packs, shipped_signs
from helpdesk.triage.signs.matcher import Packs
from helpdesk.triage.signs.packs import default_codes
from helpdesk.triage.signs.stages import read_stages
from helpdesk.triage.starter.loading import starter_messages

CODES = ("sw", "pcm")


def build_matcher(*codes):
    signs = shipped_signs([*default_codes(), *codes])
    rules = [SignRule(sign.slug, sign.phrases, sign.exceptions) for sign in signs]
    return SignMatcher(rules, Packs.shipped(*codes))


@pytest.fixture(scope="module")
def with_packs():
    return build_matcher(*CODES)


def happening(matcher, text):
    return {match.key for match in matcher.find(text) if match.context is Context.PRESENT}


@pytest.mark.parametrize("code", CODES)
def test_every_sign_has_phrases(code):
    phrases = shipped_packs()[code].sign_lines["phrases"]
    assert set(phrases) == {sign.slug for sign in shipped_signs()}


@pytest.mark.parametrize(
    ("text", "sign"),
    [
        ("mtoto hachezi tangu jana", "baby-moving-less"),
        ("mtoto not moving", "baby-moving-less"),
        ("sina homa lakini natokwa damu", "vaginal-bleeding"),
        ("natokwa damu ni sawa?", "vaginal-bleeding"),
        ("nimekunywa dawa damu inatoka", "vaginal-bleeding"),
        ("damu inaongezeka", "vaginal-bleeding"),
        ("damu haikomi", "vaginal-bleeding"),
        ("ana homa hana hamu", "fever"),
        ("mume alinipiga mateke tumboni", "violence"),
        ("baba mtoto ananipiga mateke", "violence"),
        ("nafeel kujimada", "self-harm"),
        ("i wan drink sniper", "self-harm"),
        ("blood no gree stop", "vaginal-bleeding"),
        ("fever don go up well well", "fever"),
        ("pikin no gree suck", "baby-not-feeding"),
    ],
)
def test_a_sign_is_found(with_packs, text, sign):
    assert sign in happening(with_packs, text)


@pytest.mark.parametrize(
    "text",
    [
        "sina homa wala kizunguzungu",
        "damu haitoki",
        "sijatapika sana",
        "vyakula gani vinaongeza damu",
        "nilitokwa damu mwaka jana",
        "nitajuaje kama chupa imepasuka",
        "mtoto ananipiga mateke vizuri",
        "nataka kupumzika na mtoto",
        "najisikia vizuri",
        "blood no dey comot",
        "which food dey give blood",
        "hunger wan kill me",
        "make I take folic acid?",
    ],
)
def test_a_denial_or_look_alike_is_no_sign(with_packs, text):
    assert not happening(with_packs, text)


@pytest.mark.parametrize(
    ("text", "stage"),
    [
        ("nina mimba ya miezi saba", "30 weeks pregnant"),
        ("mtoto ana siku tano", "perhaps baby 5 days old"),
        ("my belle don reach 7 months", "30 weeks pregnant"),
        ("my pikin na 5 days", "baby 5 days old"),
    ],
)
def test_the_stage_is_read(text, stage):
    assert stage in map(str, read_stages(text, codes=(*default_codes(), *CODES)))


@pytest.mark.slow
def test_no_routine_message_in_another_language_gains_a_sign(with_packs):
    without = build_matcher()
    routine = (row["text"] for row in starter_messages() if row["urgency"] == "routine")
    assert not [
        text for text in routine if happening(with_packs, text) and not happening(without, text)
    ]
