"""A sign's minimum by stage, from the mother's words and from her details."""

from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from helpdesk.inbox.labelling import relabel_message
from helpdesk.inbox.models import Contact, Conversation
from helpdesk.inbox.notes_and_flags import edit_contact
from helpdesk.inbox.rescoring import rescore_mothers
from helpdesk.triage.bands import URGENCIES, Band
from helpdesk.triage.model_cache import current_assessor, current_rules
from helpdesk.triage.models import DangerSign
from helpdesk.triage.prediction import predict
from helpdesk.triage.sign_editing import SignDraft, record_sign_off
from helpdesk.triage.signs import PhraseError
from helpdesk.triage.signs.stages import parse_stage_minimum, read_stages, recorded_stages
from helpdesk.triage.suggestions import Reading, Suggestion
from tests.desk_fixtures import labels

EMERGENCY, URGENT, LOOK = Band.EMERGENCY, Band.URGENT, Band.REVIEW
MOTHER = "+27820000099"


def pregnant(weeks):
    return {"due_on": timezone.localdate() + timedelta(weeks=40 - weeks), "baby_born_on": None}


def baby(days):
    return {"due_on": None, "baby_born_on": timezone.localdate() - timedelta(days=days)}


def floor(text, details=None):
    rules = current_rules()
    recorded = recorded_stages(*details.values(), timezone.localdate()) if details else ()
    matches = rules.find_signs(text)
    return rules.sign_floor(matches, rules.find_stages(text, matches, recorded))


def test_her_words_and_details_set_the_minimum(desk):
    cases = [
        ("tightenings at 29 weeks", None, EMERGENCY),
        ("am 7months gone and having contractions", None, EMERGENCY),
        ("ngiyasikwa nginezinyanga eziyisithupha", None, EMERGENCY),
        ("ek is 30 weke swanger en het kraampyne", None, EMERGENCY),
        ("tightenings", pregnant(36), EMERGENCY),
        ("tightenings", pregnant(37), URGENT),
        ("I'm 39 weeks, the scan at 20 weeks was fine, now contractions", None, URGENT),
        ("my 6-day-old feels warm", None, EMERGENCY),
        ("ingane inezinsuku ezintathu iyashisa", None, EMERGENCY),
        ("baby is hot", baby(6), EMERGENCY),
        ("baby is hot", baby(300), URGENT),
        ("fever for 3 days", baby(300), URGENT),
        ("no kicks", pregnant(34), EMERGENCY),
        ("no kicks", pregnant(13), LOOK),
        ("am 14 weeks and i have not felt my baby move", None, LOOK),
        ("spotting since I put the implant", baby(300), LOOK),
        # With no stage known, nothing is lowered.
        ("no kicks", None, EMERGENCY),
        ("no kicks for 2 weeks", None, EMERGENCY),
        ("spotting", None, EMERGENCY),
        # Her words win.
        ("I am 34 weeks, no kicks", pregnant(13), EMERGENCY),
        ("I am 39 weeks, contractions", pregnant(29), URGENT),
        ("my baby is 10 months old and has a fever", baby(6), URGENT),
        # Of several stages, or in doubt, the safer.
        ("my 2 year old is well and I have contractions", pregnant(29), EMERGENCY),
        ("my 2 year old had flu and now baby is hot", baby(6), EMERGENCY),
        ("I am 13 weeks pregnant and my son is not moving", None, EMERGENCY),
        ("I was 13 weeks at my last visit, no kicks", None, EMERGENCY),
        ("I first felt him at 18 weeks and now no kicks", None, EMERGENCY),
        ("I felt kicks from 16 weeks but today no kicks", None, EMERGENCY),
        ("no kicks at 13 weeks", pregnant(34), EMERGENCY),
        ("baby is hot", pregnant(42), EMERGENCY),
        ("I stopped family planning and I am bleeding", pregnant(12), EMERGENCY),
        ("bleeding, is it my period", pregnant(12), EMERGENCY),
        ("my period is late and now I am bleeding", None, EMERGENCY),
        ("I am on the implant and bleeding, I feel faint", None, EMERGENCY),
        ("after years of trying to conceive I finally did, and am bleeding", None, EMERGENCY),
        ("the test is positive and I am spotting", baby(120), EMERGENCY),
        ("I gave birth and I am bleeding, is it my period", None, EMERGENCY),
    ]
    assert [(text, floor(text, details)) for text, details, _ in cases] == [
        (text, band) for text, _, band in cases
    ]


def test_the_model_does_not_overrule_a_stage_but_still_reads_the_rest(desk, monkeypatch):
    assessor = current_assessor()
    ids = [assessor.rules.urgencies[band].pk for band in URGENCIES]

    def read(_, texts, vectors=None):
        risks = [0.99 if "kicks" in text or "agony" in text else 0.01 for text in texts]
        return [Reading(1.0, Suggestion(None, ids, [risk, 0, 1 - risk])) for risk in risks]

    monkeypatch.setattr(type(assessor), "_read", read)
    calm, unwell = predict(["I am 13 weeks, no kicks", "I am 13 weeks, no kicks, agony"], assessor)
    assert (calm["band"], unwell["band"]) == ("review", "emergency")
    assert calm["reasons"][1].startswith("Stage: 13 weeks pregnant, by her words")


def test_her_details_place_her_row_and_the_row_says_why(client, desk, nurse, receive, catch_up):
    receive("hello", sender=MOTHER)
    Contact.objects.update(**pregnant(29))
    message = receive("tightenings, when is my next clinic visit", sender=MOTHER)
    assert message.band == message.arrival_band == EMERGENCY
    relabel_message(message_id=message.pk, labels=labels(topic="pregnancy"), nurse=nurse)
    catch_up()
    assert Conversation.objects.get().band == EMERGENCY
    client.force_login(nurse)
    page = client.get(message.conversation.get_absolute_url()).text
    assert "Labour pains (29 weeks pregnant)" in page
    assert "Stage: 29 weeks pregnant, by her details" in page

    edit_contact(conversation_id=message.conversation_id, nurse=nurse, details=pregnant(39))
    assert Conversation.objects.get().band == URGENT

    Contact.objects.update(**pregnant(30))
    rescore_mothers([message.conversation.contact_id])
    catch_up()
    assert Conversation.objects.get().band == EMERGENCY


def test_the_stage_is_that_of_the_day_she_wrote(desk, receive):
    receive("hello", sender=MOTHER)
    Contact.objects.update(**baby(70))
    sent_at = timezone.now() - timedelta(days=30)
    assert receive("baby is hot", sender=MOTHER, sent_at=sent_at).band == EMERGENCY


def test_a_stage_in_an_earlier_message_raises_the_row(desk, receive):
    receive("i am 30 weeks", sender=MOTHER)
    receive("i have tightenings", sender=MOTHER)
    assert Conversation.objects.get().band == EMERGENCY


def test_a_new_line_is_previewed_and_ends_the_sign_off(client, desk, admin, receive):
    receive("i am 30 weeks and have a fever")
    receive("i have a fever")
    sign = DangerSign.objects.get(slug="fever")
    record_sign_off(sign_id=sign.pk, clinician="A", seen=SignDraft.of(sign).edition, admin=admin)
    client.force_login(admin)
    url = reverse("edit-sign", args=[sign.pk])
    data = {field.name: field.value() or "" for field in client.get(url).context["form"]}
    data["stage_minimums"] = "pregnant: Routine"
    assert "Minimum by stage, line 1" in client.post(url, data).text

    data["stage_minimums"] = "Pregnant from 20 weeks: emergency"
    preview = client.post(url, data)
    assert "Minimum raised for 1" in preview.text
    client.post(url, data | {"save": preview.context["form"].draft.edition})
    assert DangerSign.objects.get(pk=sign.pk).signed_off_at is None
    assert floor("i am 30 weeks and have a fever") == EMERGENCY


@pytest.mark.parametrize(
    "line", ["baby under 2 months: Routine", "pregnant 36 to 20 weeks: Urgent", "baby: Urgent", ""]
)
def test_a_line_that_cannot_be_used_is_refused(line):
    with pytest.raises(PhraseError):
        parse_stage_minimum(line)


@given(st.lists(st.sampled_from(["i am ", "baby is ", "3", "٣", ".", " ", "weeks", "viki ", "²"])))
def test_any_text_can_be_read_for_a_stage(parts):
    assert all(map(str, read_stages("".join(parts))))
