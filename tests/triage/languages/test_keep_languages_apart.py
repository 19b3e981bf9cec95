"""What a pack's words may do, in its own language and in the others. No database is needed."""

from functools import cache

import pytest

from helpdesk.triage.short_replies import ShortReplies
from helpdesk.triage.signs import Pack, Packs, SignMatcher, SignRule, shipped_packs, shipped_signs
from helpdesk.triage.signs.lexicon import as_keyword
from helpdesk.triage.signs.packs import WORD_LISTS, default_codes
from helpdesk.triage.signs.words import fold
from helpdesk.triage.starter.loading import starter_messages

WORDS = {
    "markers": "raha rahi mujhe bacch* मुझे",
    "negations": "na",
    "negations_after": "nahi नहीं",
    "bridges_after": "to",
    "denial_endings": "hai ho aa raha rahi है",
    "contrasts": "lekin",
    "ordinary_words": "uwe",
    "[baby]": "baccha mwana",
    "[not]": "si",
    "thanks": "धन्यवाद",
}
PACK = Pack("xx", "Mixed", {name: words.split() for name, words in WORDS.items()})
PACKS = Packs([*Packs.shipped().values(), PACK])
MATCHER = SignMatcher(
    [
        SignRule(
            "bleeding",
            {
                "en": ["bleeding"],
                "zu": ["igazi/uwe"],
                "xx": ["khoon/खून", "except: bleeding jaanch"],
            },
        ),
        SignRule("still", {"en": ["[baby] not moving"], "xx": ["[baby] hil nahi"]}),
        SignRule("breath", {"xx": ['"साँस फूल*"', "बुख़ार 39", "बेहोश"]}),
    ],
    PACKS,
)
ADDED = [code for code in shipped_packs() if code not in default_codes()]


@pytest.mark.parametrize(
    ("text", "signs"),
    [
        # With no marker, its words neither cancel nor fire another language's phrase.
        ("na bleeding", ["bleeding"]),
        ("bleeding jaanch", ["bleeding"]),
        ("mwana not moving", []),
        ("baby si moving", []),
        # With one, they count for English, but still for no third language.
        ("bleeding nahi ho rahi", []),
        ("mujhe bleeding jaanch", []),
        ("baccha not moving", ["still"]),
        ("mujhe na igazi", ["bleeding"]),
        # Its ordinary words then fire no other language's phrase.
        ("mujhe uwe", []),
        ("uwe", ["bleeding"]),
        # Its own phrases need no marker, and a third language's denial is nothing to them.
        ("khoon", ["bleeding"]),
        ("na khoon", []),
        ("geen khoon", ["bleeding"]),
        ("mwana hil nahi", ["still"]),
        # A denial after the sign.
        ("khoon to nahi aa raha", []),
        ("khoon nahi hai lekin dard", []),
        ("khoon nahi ruk raha", ["bleeding"]),
        # Devanagari.
        ("खून आ रहा है", ["bleeding"]),
        ("खाना", []),
        ("खान", []),
        ("खून नहीं है", []),
        ("खून। नहीं है", ["bleeding"]),
        ("सांस फूलती है", ["breath"]),
        ("सास फूलती है", []),
        ("बुखार ३९", ["breath"]),
        ("बेहोोश", ["breath"]),
    ],
)
def test_a_packs_words_count_only_where_they_belong(text, signs):
    assert [match.key for match in MATCHER.find(text)] == signs


def test_a_whole_devanagari_word_is_marked():
    text = "मेरी सांस फूली है"
    assert [text[a:b] for a, b in MATCHER.find(text)[0].spans] == ["सांस फूली"]


@pytest.mark.parametrize(
    ("typed", "plain"), [("Ẹ̀jẹ̀", "eje"), ("دَم", "دم"), ("ज़्यादा", "ज्यादा"), ("রক্ত", "রক্ত")]
)
def test_folding_drops_optional_marks_and_keeps_vowel_signs(typed, plain):
    assert fold(typed) == plain


def test_a_danda_ends_a_thank_you_or_a_keyword():
    assert ShortReplies(PACKS.every).is_plain_thanks("धन्यवाद। 🙏🏽")
    assert as_keyword("बंद करो।") == "बंद करो"


def test_shipped_packs_name_only_lists_and_signs_that_exist():
    slugs = {sign.slug for sign in shipped_signs()}
    for pack in shipped_packs().values():
        assert pack.words.keys() <= WORD_LISTS.keys(), pack.code
        assert all(lines.keys() <= slugs for lines in pack.sign_lines.values()), pack.code


@cache
def matcher(*added):
    signs = shipped_signs([*default_codes(), *added])
    rules = [SignRule(sign.slug, sign.phrases, sign.exceptions) for sign in signs]
    return SignMatcher(rules, Packs.shipped(*added))


@pytest.mark.parametrize(
    ("text", "signs"),
    [
        ("uji wa mtoto uwe mzito kiasi gani", []),
        ("wafanyakazi wa kliniki yangu ni wazuri", []),
        ("mafua yanatibiwa na nini sasa", []),
        ("umntwana uwe embhedeni", ["fall-or-blow"]),
        ("abakwa Dlamini bahlala eduze nekhaya lakwa Zulu", []),
        ("dada yangu amebakwa", ["rape"]),
        ("use lakwa mar gaya", ["unconscious"]),
        ("the line at the clinic is slow moving", []),
        ("baby slow move kar raha hai", ["baby-moving-less"]),
    ],
)
def test_one_languages_everyday_word_is_not_anothers_danger(text, signs):
    assert [match.key for match in matcher(*ADDED).find(text)] == signs


@pytest.mark.slow
@pytest.mark.parametrize("code", ADDED)
def test_a_shipped_pack_leaves_the_other_languages_as_they_were(code):
    before, after = matcher(), matcher(code)
    rows = [row for row in starter_messages() if row["urgency"]]
    changed = [
        row for row in rows if bool(before.find(row["text"])) != bool(after.find(row["text"]))
    ]
    missed = [r["text"] for r in changed if r["urgency"] != "routine" and before.find(r["text"])]
    alarms = [r["text"] for r in changed if r["urgency"] == "routine" and after.find(r["text"])]
    assert not missed
    assert len(alarms) < len(rows) / 1000, alarms
