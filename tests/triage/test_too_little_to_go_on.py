import pytest

from helpdesk.surveillance.counting import take_reader
from helpdesk.triage.bands import Band
from helpdesk.triage.model_cache import current_assessor
from helpdesk.triage.models import Label
from helpdesk.triage.prediction import predict
from helpdesk.triage.rules import announce_rule_change
from helpdesk.triage.teaching import ExampleUpdate, teach, withhold_starter_examples
from tests.desk_fixtures import EMERGENCY, THANKS, URGENT, find_label

pytestmark = pytest.mark.usefixtures("desk")


@pytest.fixture
def as_admin(client, admin):
    client.force_login(admin)
    return client


@pytest.fixture
def keep_only(catch_up):
    """Leaves the model with just so many thank-yous and urgent rashes."""

    def withdraw_and_teach(thanks, rashes):
        rows = [(THANKS, "routine", "other")] * thanks + [(URGENT, "urgent", "rash")] * rashes
        teach(
            ExampleUpdate(source, scheme, find_label(scheme, slug).pk, f"{text} {source}")
            for source, (text, *slugs) in enumerate(rows, start=1_000)
            for scheme, slug in zip(("urgency", "syndrome"), slugs, strict=True)
        )
        withhold_starter_examples(withheld=True)
        catch_up()

    return withdraw_and_teach


@pytest.mark.parametrize(("thanks", "rashes"), [(26, 26), (2, 150), (150, 2)])
def test_too_few_labels_rank_needs_a_look_and_suggest_nothing(keep_only, thanks, rashes):
    keep_only(thanks, rashes)
    polite, bleeding = predict([THANKS, EMERGENCY], current_assessor())
    assert (polite["band"], polite["risk"], bleeding["band"]) == ("review", None, "emergency")
    assert polite["reasons"] == ["The model has too few examples to go on"]
    assert [polite[scheme]["label"] for scheme in ("urgency", "topic", "syndrome")] == [None] * 3
    assert take_reader().read({1: THANKS, 2: URGENT}) == [0, 0]


def test_enough_labels_of_its_own_need_no_starter_examples(keep_only, receive):
    keep_only(80, 20)
    assert [receive(THANKS).band, receive(URGENT).band] == [Band.ROUTINE, Band.URGENT]
    assert take_reader().read({1: URGENT}) == [find_label("syndrome", "rash").pk]


def test_admins_are_told_what_is_lacking(keep_only, as_admin):
    assert "too little" not in as_admin.get("/model/").text
    keep_only(40, 12)
    page = as_admin.get("/model/").text
    assert "too little to judge urgency" in page
    assert "It has 40 and 12" in page


def test_with_other_retired_no_syndrome_is_suggested(receive, as_admin):
    Label.objects.filter(scheme="syndrome", slug="other").update(is_retired=True)
    announce_rule_change()
    message = receive(THANKS)
    assert (message.band, message.suggested_syndrome_id) == (Band.ROUTINE, None)
    assert take_reader().read({1: THANKS}) == [0]
    assert "too little to suggest syndromes" in as_admin.get("/early-warning/").text
