import pytest

from helpdesk.triage.bands import Band
from helpdesk.triage.model_cache import current_assessor, current_rules
from helpdesk.triage.prediction import give_reasons
from helpdesk.triage.signs import Context

PAST = [
    "I bled with my first born in 2019",
    "In 2019, I had a miscarriage",
    "I had a miscarriage in 2019 with heavy bleeding",
    "I fainted after my first. That was five years ago",
    "I had twins in 2019 and I convulsed, how do I prevent it",
    "I have a history of convulsions",
    "in 2021 my water burst at five months and they did evacuation",
    "he had a fit when he was 1 year and it never happen again",
    "ek het verlede jaar gebloei",
    "ngangopha ngonyaka odlule",
    "ke ile ka tswa madi ngwaga wa go feta",
]
OVER = [
    "I had a miscarriage 5 months ago and want to try again",
    "the spotting I had at 6 weeks was checked and all was fine",
    "the fever is gone thank you",
    "the bleeding after delivery stop at 5 weeks, can I use the coil",
    "my water broke early in february and she is 7 months now",
    "he had a convulsion in March and has been fine since",
]
HEARSAY = ["I dreamt I was bleeding", "I keep hearing about stillbirth on the radio"]
GENERAL = [
    "what are the danger signs, like bleeding and convulsions? just curious",
    "how do I know if I am having contractions",
    "how will i know when my water breaks",
    "what causes convulsions in babies",
    "does pawpaw cause miscarriage",
    "can sex cause bleeding my husband is afraid to touch me we are 14 weeks",
    "thank you for the post on bleeding",
    "what should I do if I ever see blood",
    "how long does bleeding normally last after birth",
    "hoe weet ek of my water gebreek het",
]
PRESENT = [
    "is it normal that I am bleeding",
    "I am bleeding like with my first born in 2019",
    "I have been bleeding since 2019",
    "had a cs in 2019 bleeding heavily",
    "I had a miscarriage in 2019 and I started bleeding",
    "I bled with my first born in 2019 and it has started again",
    "I bled in 2019\nbleeding",
    "I delivered 2 months ago and bled heavily yesterday",
    "i gave birth 3 weeks ago and noticed big clots, baby is fine",
    "I had a scan last week all was fine then I saw blood",
    "I have a history of miscarriage bleeding now",
    "the bleeding stopped then started again",
    "what causes bleeding in pregnancy i am seeing it since morning",
    "what can cause bleeding at 7 months",
    "what causes my baby to breathe fast",
    "how do i know if my water broke my pants are wet since morning",
    "what should i do if my baby is not breathing",
    "what do i do if my baby swallowed paraffin",
    "can someone help my baby not breathing",
    "will i be ok i am bleeding",
    "can i bring my baby for convulsions",
    "is it true i am losing the baby there is blood",
    "i dont want to lose my baby bleeding a lot",
    "I had a cs in 2019 and my water broke",
    "I had a cs in 2019 and my water broke this morning, can I deliver normally this time",
    "I delivered 3 weeks ago, baby had a fit and has been fine since",
    "I delivered 2 weeks ago and bled a lot, baby is fine",
    "he had a fit in March and was fine since but he convulsed today",
    "I dreamt I was bleeding and woke up with blood on the bed",
    "I read about it and I am bleeding",
    "my neighbour gave birth last week and collapsed",
    "my friend fell last week and now she is bleeding",
    "I am pregnant with heavy bleeding, I had twins in 2019",
    "I had a scan last week all was fine and I woke up with blood",
    "I was told to come in if this causes bleeding and it has started",
    "my husband said the herbs caused bleeding",
    "what could be the cause of high temperature at night",
    "can lifting water cause bleeding i carried two buckets and it started",
    "is it true that onions cure convulsions? he is still stiff",
    "do babies stop moving near the end mine stopped on sunday",
    "my first baby is not breathing they gave him syrup",
    "I had a cs in 2019 and today I saw blood, am 30 weeks now",
    "I delivered in march and am bleeding, baby is 2 months now",
    "the bleeding did not stop since the injection",
    "when will the bleeding stop after birth",
    "It's as if a curtain came over one eye",
]


@pytest.mark.parametrize(
    ("text", "context"),
    [
        (text, context)
        for context, texts in zip(list(Context)[1:], (PAST, OVER, GENERAL, HEARSAY), strict=True)
        for text in texts
    ],
)
def test_plain_words_put_a_sign_in_the_past_or_in_a_question(shipped, text, context):
    assert {match.context for match in shipped.find(text)} == {context}


@pytest.mark.parametrize("text", PRESENT)
def test_in_doubt_a_sign_is_happening(shipped, text):
    assert Context.PRESENT in {match.context for match in shipped.find(text)}


@pytest.mark.usefixtures("desk")
def test_a_past_sign_needs_a_look_through_rescoring_and_says_why(receive, catch_up):
    message = receive("when is my next clinic visit, I had convulsions in 2019")
    catch_up()
    message.refresh_from_db()
    assessor = current_assessor()
    reasons = give_reasons(message.text, assessor.assess([message.text])[0], assessor)
    assert message.band == Band.REVIEW
    assert reasons[0].startswith("Danger sign, told as past: Fits")


@pytest.mark.usefixtures("desk")
@pytest.mark.parametrize(
    ("text", "floor"),
    [
        ("I was raped in 2019", Band.EMERGENCY),
        ("I tried to kill myself last year", Band.EMERGENCY),
        ("what should a woman do if her husband hits her", Band.URGENT),
    ],
)
def test_violence_rape_and_self_harm_always_keep_their_floor(text, floor):
    rules = current_rules()
    assert rules.sign_floor(rules.find_signs(text)) == floor


@pytest.mark.usefixtures("desk")
def test_a_denied_sign_does_not_alarm_the_model_but_the_rest_still_can():
    texts = ["not bleeding, thank you", "not bleeding but i feel terrible something is very wrong"]
    thanks, unwell = current_assessor().assess(texts)
    assert (thanks.band, unwell.band) == (Band.ROUTINE, Band.URGENT)


@pytest.mark.usefixtures("desk")
@pytest.mark.parametrize(
    ("text", "warns"),
    [
        ("I lost my baby", True),
        ("I had a miscarriage 2 months ago, stop the tips", True),
        ("I had a miscarriage in 2019 and am 20 weeks", False),
        ("does pawpaw cause miscarriage", False),
    ],
)
def test_only_a_loss_that_may_be_recent_warns_the_nurse(receive, catch_up, text, warns):
    conversation = receive(text).conversation
    catch_up()
    conversation.refresh_from_db()
    assert conversation.may_have_lost_baby is warns
