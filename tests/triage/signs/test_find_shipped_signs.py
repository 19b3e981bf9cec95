import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpdesk.triage.signs import shipped_signs
from helpdesk.triage.signs.packs import default_codes

FIRES = {
    "vaginal-bleeding": [
        "I am bleeding",
        "BLEEEEDING",
        "im bleedng",
        "i am bleednig",
        "iambleeding",
        "stillbleedingsincemonday",
        "blee\u200bding",
        "ｂｌｅｅｄｉｎｇ",
        "won't stop bleeding",
        "the bleeding is not stopping",
        "no pain but bleeding",
        "no pain, bleeding",
        "no pain just bleeding",
        "not feeling well bleeding a lot",
        "no I am bleeding",
        "no\nbleeding",
        "I was not bleeding yesterday but today I am bleeding",
        "I went for a blood test and now there is blood in my panty",
        "I see blood\ntest was fine",
        "not sure if it is discharge or blood",
        "im not bleeding a lot, just a little",
        "not much bleeding, when is my next visit",
        "not bleeding, just a little",
        "no heavy bleeding",
        "I have never had this much bleeding",
        "no the bleeding is worse",
        "i saw blood is it the pills",
        "angophi kakhulu",
        "ek bloei nie baie nie",
        "ga ke tswe madi a mantsi",
        "ngiyopha",
        "ngiyableeda",
        "kuphuma igazi",
        "ndiyopha kakhulu",
        "ek bloei",
        "dit hou nie op bloei nie",
        "ek kan die bloeding nie stop nie",
        "ke tšwa madi",
        "ndzi huma ngati",
        "ndi khou bva malofha",
    ],
    "baby-moving-less": [
        "not moving",
        "my pikin no dey move",
        "I'm 30 weeks, felt him since 16 weeks, but I have not felt him today",
        "baby hasn’t been moving",
        "babynotmoving",
        "bby nt movin",
        "my baby is not\nmoving",
        "I haven't felt the baby kick",
        "umntwana not moving",
        "ingane ayinyakazi",
        "die baba beweeg nie",
    ],
    "difficult-breathing": [
        "can't breathe",
        "cantbreathe",
        "I can t breath",
        "ek kry nie asem nie",
    ],
    "severe-headache": [
        "I have never had a headache this bad",
        "my head\nhurts so much",
        "headache won't go away",
        "ikhanda libuhlungu",
    ],
    "swollen-face-or-hands": [
        "swollen face",
        "my face has become very swolen",
        "izinyawo nobuso kuvuvukele",
    ],
    "fever": ["nginefever", "nginemfiva", "temp is 39.5", "no cough but fever"],
    "fits": ["she had a fit", "she had fits in the night", "unama-fits"],
    "fainting": ["I passed out", "nginesiyezi"],
    "chest-pain": ["chest pain", "pain in my chest"],
    "severe-belly-pain": ["terrible pain in my stomach", "isisu sibuhlungu kakhulu"],
    "severe-vomiting": ["I can't keep anything down"],
    "waters-broken": ["my water broke", "amanzi aphumile"],
    "labour-pains": ["pains every five minutes"],
    "foul-discharge": ["my discharge smells"],
    "swollen-leg": ["one calf is red and sore"],
    "too-weak": ["too weak to get up", "anginamandla"],
    "heavy-bleeding-after-birth": ["soaking a pad every hour"],
    "self-harm": [
        "I want to kill myself",
        "I don't want to live",
        "I am scared I will hurt my baby",
        "I cant go on with this",
        "ngifuna ukuzibulala",
    ],
    "baby-not-feeding": ["my baby is two days old and since last night is not feeding"],
    "baby-fits": ["baby's arms keep jerking"],
    "baby-breathing": ["baby is breathing very fast"],
    "baby-floppy": ["baby is floppy", "baby won't wake up"],
    "baby-temperature": ["baby is cold to the touch"],
    "baby-yellow": ["her palms are yellow"],
    "baby-blue": ["his lips are blue"],
    "baby-vomiting": ["baby vomits after every feed"],
    "baby-cord": ["pus at the cord"],
    "baby-diarrhoea": ["diarrhoea and sunken eyes"],
    "violence": ["my boyfriend beats me", "he kicks me when he is drunk", "uyangishaya"],
    "under-attack": ["he is beating me right now", "hiding, he has a knife"],
    "unconscious": ["my wife is not waking up", "her face dropped on one side"],
    "pre-eclampsia": [
        "bad headache all day, and since lunch everything is blurry",
        "it says 168/112",
    ],
    "spotting": ["I am spotting", "there is brown discharge"],
    "baby-deep-yellow": ["even the soles of my baby are yellow"],
    "rape": ["I was raped"],
    "mistreatment": ["the nurse slapped me"],
    "poisoning": ["he drank paraffin"],
    "fall-or-blow": ["I fell down the stairs"],
    "baby-loss": ["I lost my baby", "ek het 'n miskraam gehad"],
}

QUIET = [
    "",
    "no bleeding",
    "I am not bleeding",
    "I don't have any bleeding",
    "no pain or bleeding",
    "no bleeding, no fever",
    "when is my blood test",
    "my gums bleed when I brush",
    "fit and well",
    "nothing fits me",
    "what are the benefits of breastfeeding",
    "which contraception can I use",
    "I keep spitting",
    "I feel fine",
    "I fell pregnant in May",
    "baby is moving well",
    "no pain, baby is moving",
    "baby won't stop kicking",
    "he is not walking yet",
    "I don't have the bleeding anymore thank you",
    "I am no longer bleeding",
    "i no dey bleed",
    "No contractions, bleeding or fluid",
    "I have never bled in this pregnancy",
    "no bleeding, just a little tired",
    "I am not vomiting much",
    "mild headache but no blurred vision",
    "which foods give more blood",
    "he kicks me at night, this little soccer player",
    "will it harm my baby if I dye my hair",
    "I took folic acid this morning",
    "can I add egg to her pap, it is thin",
    "water is coming out from my breast",
    "my bp is 110/70",
    "my baby is not eating solid food yet",
    "she has a cold but no breathing difficulty",
    "how do i keep my baby warm",
    "ek bloei nie",
    "ek het geen bloeding nie",
    "ek het nie koors nie",
    "anginayo imfiva",
    "anginamfiva",
    "ikhanda alibuhlungu",
    "igazi alikho",
    "angazi",
    "ingane iyanyakaza",
    "ke kopa thuso",
    "ga ke na letadi",
]


@pytest.mark.parametrize(
    ("slug", "text"), [(slug, text) for slug, texts in FIRES.items() for text in texts]
)
def test_sign_is_found(shipped, slug, text):
    assert slug in [match.key for match in shipped.find(text)]


@pytest.mark.parametrize("text", QUIET)
def test_denials_and_look_alikes_find_nothing(shipped, text):
    assert shipped.find(text) == []


def test_an_ordinary_word_is_not_taken_for_a_typo(shipped):
    found = shipped.find("My child drank paraffin from the coke bottle")
    assert [match.key for match in found] == ["poisoning"]


@pytest.mark.parametrize(
    ("text", "rest"),
    [
        ("I am not bleeding, thanks", "I am , thanks"),
        ("ek bloei nie", "ek "),
        ("no fever but I am wet", "no fever but I am wet"),
        ("not bleeding much", "not bleeding much"),
        ("baby is not moving", "baby is not moving"),
    ],
)
def test_only_denied_signs_are_removed_for_the_model(shipped, text, rest):
    assert shipped.remove_denied(text) == rest


def test_every_sign_has_phrases_in_every_language():
    for sign in shipped_signs():
        assert set(sign.phrases) == {*default_codes(), "sms"}, sign.slug


def test_violence_rape_and_loss_warn_the_nurse():
    flags = {sign.slug: sign.flag for sign in shipped_signs() if sign.flag}
    unsafe = dict.fromkeys(("violence", "rape", "under-attack"), "unsafe")
    assert flags == {**unsafe, "baby-loss": "baby_loss"}


@settings(derandomize=True, deadline=None)
@given(before=st.text(), after=st.text())
def test_no_neighbouring_message_hides_a_sign(shipped, before, after):
    found = shipped.find(f"{before}\nbleeding\n{after}")
    assert "vaginal-bleeding" in [match.key for match in found]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([text for texts in FIRES.values() for text in texts]) | st.text()))
def test_spans_are_in_order_and_inside_the_text(shipped, parts):
    text = " ".join(parts)
    for match in shipped.find(text):
        edges = [edge for span in match.spans for edge in span]
        assert edges == sorted(edges)
        assert 0 <= edges[0] < edges[-1] <= len(text)


def test_sign_at_the_end_of_the_longest_message_is_found(shipped):
    text = "no bleeding " * 1_660 + "but now bleeding"
    assert shipped.find(text)[0].spans == ((len(text) - len("bleeding"), len(text)),)
