"""Short answers to a nurse's question, and plain thanks."""

from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils.timezone import localdate

from helpdesk.inbox.models import Contact
from helpdesk.inbox.rescoring import rescore_queue
from helpdesk.inbox.thanks import plain_acknowledgements
from helpdesk.triage.bands import Band
from helpdesk.triage.model_cache import current_assessor
from tests.desk_fixtures import ROUTINE, THANKS, labels
from tests.inbox.mother import taught


@pytest.mark.parametrize("question", ["Is the baby feeding?", "is he hot", "Ingabe uyancela"])
@pytest.mark.parametrize(
    "answer", ["yes", "No.", "Yebo sisi", "👎🏾", "👍", "no thank you", "2 days"]
)
def test_an_answer_about_a_symptom_is_never_routine(her, question, answer):
    her.writes(ROUTINE)
    her.is_answered(question)
    her.is_answered("Keep him warm.")
    her.writes(answer, kind="reaction" if answer == "👍" else "text")
    rescore_queue(current_assessor())
    assert her.row.band < Band.ROUTINE
    assert her.row.messages.latest("id").question_band is not None


def test_yes_to_a_danger_sign_is_that_sign_and_teaches_nothing(her):
    her.writes(ROUTINE)
    her.is_answered("Tuesday. Are you bleeding heavily?")
    her.writes("yes")
    assert (her.row.band, her.row.raised_by) == (Band.EMERGENCY, "question")
    her.is_answered(labels=labels(urgency="emergency"))
    assert (her.case.band, taught()) == (Band.EMERGENCY, [])


@pytest.mark.parametrize(
    ("question", "answer", "is_sign"),
    [
        ("Is the baby moving?", "No", True),
        ("Is the baby moving?", "yes", False),
        ("baby moving?", "not really", True),
        ("Mama, can you feel the baby kick", "cha", True),
        ("Beweeg die baba?", "nee", True),
        ("Can you wake him?", "no", True),
        ("Has the bleeding stopped?", "no", True),
        ("Has the baby stopped moving?", "no", False),
        ("Are you bleeding?", "no", False),
        ("Are you bleeding?", "yes not much", True),
        ("Are his lips blue", "yes", True),
        ("Hi mom are his lips blue", "yes", True),
        ("Are his ribs going in?", "yes", True),
        ("Does he hit you?", "yes", True),
        ("Do you want to hurt yourself?", "yes", True),
        ("Did you eat today?", "no", False),
    ],
)
def test_a_yes_or_no_that_affirms_a_danger_sign_is_that_sign(her, question, answer, is_sign):
    her.writes(ROUTINE)
    her.is_answered(question)
    assert (her.writes(answer).question_band <= Band.URGENT) == is_sign


@pytest.mark.parametrize(("days_old", "band"), [(10, Band.EMERGENCY), (200, Band.URGENT)])
def test_an_affirmed_sign_has_the_minimum_for_her_stage(her, days_old, band):
    her.writes(ROUTINE)
    Contact.objects.update(baby_born_on=localdate() - timedelta(days=days_old))
    her.is_answered("Does he have a fever?")
    assert her.writes("yes").question_band == band


@pytest.mark.parametrize("reply", ["Anything else I can help with?", "Do not worry. Have a rest."])
def test_a_courtesy_is_no_question_about_a_symptom(her, reply):
    her.writes(ROUTINE)
    her.is_answered(reply)
    assert her.writes("no thank you").question_band is None


@pytest.mark.parametrize(
    ("reply", "texts", "is_offered"),
    [
        ("On Tuesday.", [THANKS, "ok thank you"], True),
        ("On Tuesday.", ["what can my baby eat", THANKS], False),
        ("On Tuesday.", ["thank you so much ok and the scan"], False),
        ("On Tuesday.", ["hello"], False),
        ("Is he feeding?", [THANKS], False),
    ],
)
def test_only_plain_thanks_are_offered_for_closing(her, reply, texts, is_offered):
    her.writes(ROUTINE)
    her.is_answered(reply)
    for text in texts:
        her.writes(text)
    assert bool(plain_acknowledgements(9)) == is_offered


def test_taking_in_a_full_message_asks_nothing_about_replies_or_cases(her):
    her.writes(ROUTINE)
    her.is_answered("Is he feeding?")
    with CaptureQueriesContext(connection) as queries:
        her.writes(ROUTINE)
    assert not [q for q in queries if "inbox_reply" in q["sql"] or "inbox_case" in q["sql"]]
