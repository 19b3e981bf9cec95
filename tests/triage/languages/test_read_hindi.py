import pytest

from helpdesk.triage.signs import SignMatcher, SignRule, shipped_signs
from helpdesk.triage.signs.context import Context
from helpdesk.triage.signs.lexicon import Packs
from helpdesk.triage.signs.stages import Kind, read_stages


@pytest.fixture(scope="module")
def matcher():
    packs = Packs.shipped("hi")
    signs = shipped_signs(list(packs))
    return SignMatcher([SignRule(s.slug, s.phrases, s.exceptions) for s in signs], packs)


def happening(matcher, text):
    return {match.key for match in matcher.find(text) if match.context is Context.PRESENT}


@pytest.mark.parametrize(
    ("text", "sign"),
    [
        ("baby kal se move nahi kar raha", "baby-moving-less"),
        ("बच्चा हिल नहीं रहा", "baby-moving-less"),
        ("khoon nahi ruk raha", "vaginal-bleeding"),
        ("bleeding band nahi ho rahi", "vaginal-bleeding"),
        ("dard nahi khoon aa raha hai", "vaginal-bleeding"),
        ("ख़ून आ रहा है", "vaginal-bleeding"),
        ("बुखार नहीं उतर रहा", "fever"),
        ("साँस नहीं आ रही", "difficult-breathing"),
        ("usne sulphas kha li", "poisoning"),
        ("pati ne laat mari, bachha thik hoga na", "violence"),
        ("2019 me bleeding hui thi ab fir se ho rahi hai", "vaginal-bleeding"),
    ],
)
def test_a_sign_is_found_in_either_script(matcher, text, sign):
    assert sign in happening(matcher, text)


@pytest.mark.parametrize(
    "text",
    [
        "bleeding nahi ho rahi",
        "bukhar to nahi hai",
        "बुखार नहीं है। खाना खा रही हूँ",
        "khoon ki kami aayi hai",
        "blood ki jaanch kab hogi",
        "मसूड़ों से खून आता है",
        "मेरी सास नहीं मानती",
        "mai daliya kha rahi hu",
        "2019 me bleeding hui thi",
    ],
)
def test_denials_and_look_alikes_set_off_nothing(matcher, text):
    assert happening(matcher, text) == set()


@pytest.mark.parametrize("text", ["3 mahine ka bachha hai, daag laga", "तीन महीने का बच्चा है"])
def test_a_baby_of_some_months_may_be_unborn(text):
    stages = read_stages(text, codes=("en", "hi"))
    assert {stage.kind for stage in stages} == {Kind.BABY, Kind.PREGNANT}
