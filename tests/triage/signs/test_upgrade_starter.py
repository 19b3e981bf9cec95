import shutil

import pytest
from django.urls import reverse

from classifier import TextClassifier
from helpdesk.accounts.models import AuditEntry
from helpdesk.config.preparation import prepare_database
from helpdesk.triage import label_editing, sign_editing
from helpdesk.triage.bands import Band
from helpdesk.triage.model_cache import current_assessor
from helpdesk.triage.models import DangerSign, Example, Label, TriageState
from helpdesk.triage.sign_editing import SignDraft
from helpdesk.triage.starter import loading, upgrading
from helpdesk.triage.starter.upgrading import is_starter_outdated, upgrade_starter
from helpdesk.triage.teaching import withhold_starter_examples
from tests.desk_fixtures import ROUTINE

pytestmark = pytest.mark.usefixtures("desk")

MESSAGES = f"""text,urgency,topic,syndrome
{ROUTINE},routine,clinic-visits,
can my baby have custard,routine,feeding,
everything is awful,urgent,,
"""


@pytest.fixture(autouse=True)
def new_release(desk, tmp_path, monkeypatch):
    """It ships three messages, and one more phrase for fever than the desk was given."""
    shutil.copy(loading.STARTER_FOLDER / "labels.toml", tmp_path)
    (tmp_path / "languages/en/messages").mkdir(parents=True)
    (tmp_path / "languages/en/messages/all.csv").write_text(MESSAGES)
    monkeypatch.setattr(loading, "STARTER_FOLDER", tmp_path)
    sign = fever()
    sign.phrases["en"] = ["an old phrase", *sign.phrases["en"][1:]]
    sign.shipped_edition = SignDraft.of(sign).edition
    sign.save()
    with label_editing.changing_rules():
        pass


def fever():
    return DangerSign.objects.get(slug="fever")


def shipped_fever():
    return next(sign for sign in loading.starter_signs() if sign.slug == "fever")


def edit_fever(admin, **changes):
    was = SignDraft.of(fever())
    draft = SignDraft(**vars(was) | changes)
    sign_editing.edit_sign(sign_id=fever().pk, draft=draft, seen=was.edition, admin=admin)


def waiting():
    return upgrading.waiting_updates(list(DangerSign.objects.all()))


def test_examples_are_replaced_exactly_in_the_model_too():
    weight = loading.starter_weight("urgency", {"text": ROUTINE})
    Example.objects.filter(text=ROUTINE, scheme="urgency").update(weight=weight, language="en")
    kept = Example.objects.get(text=ROUTINE, scheme="urgency").pk
    prepare_database(upgrade=True)
    urgency = Example.objects.filter(scheme="urgency")
    assert (Example.objects.count(), urgency.count()) == (5, 3)
    assert urgency.get(text=ROUTINE).pk == kept
    learned = urgency.values_list("text", "label", "weight")
    fresh = TextClassifier().learn(*zip(*learned, strict=True))
    served, texts = current_assessor().models["urgency"], ["awful custard", "bleeding heavily"]
    assert set(served.labels) == set(fresh.labels)
    assert served.familiarity(texts).tolist() == fresh.familiarity(texts).tolist()


def test_a_second_upgrade_does_nothing(django_assert_num_queries):
    upgrade_starter()
    upgrade_starter()
    assert AuditEntry.objects.filter(action="upgrade starter").count() == 1
    with django_assert_num_queries(1):
        assert not is_starter_outdated()


def test_withdrawn_starters_stay_withdrawn_and_new_ones_join_them(catch_up):
    withhold_starter_examples(withheld=True)
    upgrade_starter()
    catch_up()
    assert list(Example.objects.values_list("is_withheld", "learned_label")) == [(True, None)] * 5


def test_new_examples_follow_merges_and_labels_are_left_alone(admin):
    feeding, visits = (Label.objects.get(slug=slug) for slug in ("feeding", "clinic-visits"))
    label_editing.mark_merged(label_id=feeding.pk, into_id=visits.pk, admin=admin)
    label_editing.edit_label(label_id=visits.pk, name="Visits", description="", admin=admin)
    label_editing.retire_label(label_id=visits.pk, admin=admin)
    before = list(Label.objects.values())
    upgrade_starter()
    assert Example.objects.get(text__contains="custard", scheme="topic").label == visits
    assert list(Label.objects.values()) == before


def test_an_untouched_sign_is_replaced_and_the_queue_rescored(receive):
    message = receive("when is my next clinic visit, rigors")
    assert not message.signs
    prepare_database(upgrade=True)
    message.refresh_from_db()
    assert (message.signs, fever().phrases) == ([fever().pk], shipped_fever().phrases)
    assert not waiting()


def test_a_new_sign_is_added_and_one_switched_off_stays_off(admin):
    DangerSign.objects.filter(slug="fits").delete()
    sign_editing.switch_sign(sign_id=fever().pk, on=False, admin=admin)
    upgrade_starter()
    assert DangerSign.objects.get(slug="fits").is_active
    assert not fever().is_active


def test_a_desks_own_sign_of_the_same_name_is_not_doubled():
    DangerSign.objects.filter(slug="fever").update(
        slug="ours", is_shipped=False, shipped_edition=""
    )
    upgrade_starter()
    assert [update.sign.slug for update in waiting().values()] == ["ours"]


def test_a_signed_off_sign_waits_and_can_be_declined(client, admin):
    seen = SignDraft.of(fever()).edition
    sign_editing.record_sign_off(sign_id=fever().pk, clinician="A midwife", seen=seen, admin=admin)
    upgrade_starter()
    client.force_login(admin)
    url = reverse("update-sign", args=[fever().pk])
    assert url in client.get(reverse("signs")).text
    assert "ends the sign-off by A midwife" in client.get(url).text

    client.post(url, {"seen": waiting()[fever().pk].edition, "action": "decline", "accepted": [0]})
    assert not waiting()
    sign_editing.withdraw_sign_off(sign_id=fever().pk, admin=admin)
    TriageState.change(starter_digest="")
    upgrade_starter()
    assert SignDraft.of(fever()).edition == seen


def test_accepting_an_update_keeps_the_desks_own_edits(client, admin):
    phrases = fever().phrases
    phrases["en"].append("hot like pepper")
    dropped = phrases["zu"].pop()
    edit_fever(admin, phrases=phrases, minimum_band=Band.EMERGENCY, name="Hot")
    upgrade_starter()
    assert "an old phrase" in fever().phrases["en"]

    client.force_login(admin)
    url = reverse("update-sign", args=[fever().pk])
    form = client.get(url).context["form"]
    ticked = [number for number, _, _, is_ticked in form.rows if is_ticked]
    client.post(url, {"seen": form["seen"].value(), "action": "accept", "accepted": ticked})
    assert fever().phrases["en"] == [*shipped_fever().phrases["en"], "hot like pepper"]
    assert dropped not in fever().phrases["zu"]
    assert (fever().name, fever().minimum_band, waiting()) == ("Hot", Band.EMERGENCY, {})


def test_an_update_page_that_is_out_of_date_changes_nothing(client, admin):
    seen = waiting()[fever().pk].edition
    edit_fever(admin, flag="unsafe")
    client.force_login(admin)
    form = {"seen": seen, "action": "accept", "accepted": [0]}
    page = client.post(reverse("update-sign", args=[fever().pk]), form, follow=True)
    assert "Someone changed" in page.text
    assert fever().flag == "unsafe"
