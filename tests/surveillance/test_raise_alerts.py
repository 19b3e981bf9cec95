from datetime import timedelta
from importlib import import_module

import pytest
from django.apps import apps
from django.db.models import F
from django.utils import timezone

from helpdesk.demo.history import fill_demo
from helpdesk.errors import RefusedError
from helpdesk.imports.models import Import
from helpdesk.inbox.labelling import relabel_message
from helpdesk.inbox.models import Desk
from helpdesk.surveillance.alerts import acknowledge_alert, open_alerts
from helpdesk.surveillance.models import Alert, CountedDay
from helpdesk.surveillance.watching import REREAD_EVERY, check_for_rises, choose_detector
from helpdesk.triage.label_editing import retire_label
from helpdesk.triage.models import Label
from tests.desk_fixtures import ROUTINE, find_label, labels
from tests.surveillance.conftest import BLEEDING, counted, day


def raised():
    check_for_rises()
    return [(each.syndrome.slug, each.place) for each in Alert.objects.order_by("id")]


@pytest.fixture
def shifted_model(quiet_weeks, write, nurse, catch_up):
    """The weeks are counted; then a nurse teaches that their commonest message is a rash."""
    check_for_rises()
    for message in write(ROUTINE, ago=300, mothers=12):
        relabel_message(message_id=message.pk, labels=labels(syndrome="rash"), nurse=nurse)
    catch_up()


def test_a_rise_in_one_place_is_one_alert_worded_against_the_usual_range(alert):
    assert alert.title.endswith(" in Umlazi")
    assert alert.wording == f"12 mothers on {day(1).day} {day(1):%B %Y}, against a usual 0 to 4."


def test_a_rise_spread_thinly_over_places_is_one_overall_alert(quiet_weeks, write):
    for number in range(12):
        write(place=f"Clinic {number}")
    assert raised() == [("hemorrhagic", "")]


def test_a_change_of_model_is_not_a_rise(shifted_model, write):
    today = write(ROUTINE, ago=0, mothers=10)
    assert today[0].suggested_syndrome == find_label("syndrome", "rash")
    assert raised() == []
    assert counted("rash", 0) == counted("rash", 20) == 10


def test_a_real_rise_still_alerts_after_a_change_of_model(shifted_model, write):
    write(ROUTINE, ago=0, mothers=10)
    write(ago=0, mothers=12)
    assert raised() == [("hemorrhagic", "Umlazi")]


def test_the_weeks_are_reread_in_time_even_with_no_rise(shifted_model):
    check_for_rises()
    assert counted("rash", 20) == 0
    CountedDay.objects.update(read_at=F("read_at") - REREAD_EVERY)
    check_for_rises()
    assert counted("rash", 20) == 10


def test_one_mother_writing_every_day_is_no_alert(write):
    for ago in range(1, 40):
        write(ROUTINE, ago=ago, mothers=5)
    for ago in range(1, 8):
        write(ago=ago, sender="+27820000001", mothers=5)
    assert raised() == []


def test_a_new_desk_raises_nothing(write):
    write(ROUTINE, ago=60)
    for ago in range(2, 12):
        write(ROUTINE, ago=ago, mothers=5)
    write(mothers=30)
    assert raised() == []


def test_a_large_clinic_that_joins_is_no_rise(quiet_weeks, write):
    write(ROUTINE, place="Soweto", mothers=200)
    write(place="Soweto", mothers=20)
    assert raised() == []


def test_days_thinned_by_retention_are_no_baseline(quiet_weeks, write):
    write(mothers=11)
    Desk.change(retention_days=10)
    assert raised() == []
    Desk.change(retention_days=25)
    assert len(raised()) == 1


def test_an_imported_past_raises_nothing(write):
    for ago in range(1, 45):
        write(ROUTINE, ago=ago, mothers=3)
    write(ago=12, mothers=30)
    assert raised() == []


def test_nothing_is_raised_from_half_an_import(quiet_weeks, write):
    write(mothers=11)
    Import.objects.create(
        size=1,
        as_history=True,
        status=Import.Status.IMPORTING,
        claimed_until=timezone.now() + timedelta(minutes=1),
    )
    assert raised() == []
    Import.objects.update(status=Import.Status.DONE)
    assert len(raised()) == 1


def test_an_episode_is_raised_once_however_long_it_lasts(alert, write, admin):
    acknowledge_alert(alert_id=alert.pk, note="Phoned the clinic", admin=admin)
    write(ago=0, mothers=20, place="UMLAZI")
    assert len(raised()) == 1
    assert Alert.objects.values_list("count", "last_day").get() == (12, day(0))
    assert not open_alerts().exists()


def test_a_rise_after_a_quiet_week_is_a_new_episode(alert):
    Alert.objects.update(first_day=day(12), last_day=day(9))
    assert len(raised()) == 2


def test_the_chosen_detector_is_used(quiet_weeks, write, admin):
    write(ROUTINE, mothers=90)
    write(mothers=9)
    assert raised() == []
    choose_detector(detector="c2", admin=admin)
    assert raised() == [("hemorrhagic", "Umlazi")]


def test_an_alert_is_emailed_once_mail_works_and_without_her_words(
    alert, admin, settings, mailoutbox
):
    settings.MAIL_CONFIGURED = True
    admin.email, admin.is_on_call = "lead@example.org", True
    admin.save()
    check_for_rises()
    check_for_rises()
    [mail] = mailoutbox
    assert alert.wording in mail.body
    assert "/early-warning/" in mail.body
    assert BLEEDING not in mail.body
    assert "+2783" not in mail.body


def test_the_first_acknowledgement_stands(alert, admin):
    for _ in range(2):
        acknowledge_alert(alert_id=alert.pk, note="Phoned the clinic", admin=admin)
    with pytest.raises(RefusedError, match="already acknowledged"):
        acknowledge_alert(alert_id=alert.pk, note="Nothing in it", admin=admin)
    assert Alert.objects.get().note == "Phoned the clinic"


@pytest.mark.slow
@pytest.mark.each_database
def test_the_demo_starts_with_its_cluster_showing(starter_desk, admin):
    fill_demo()
    found = open_alerts().values_list("syndrome__slug", "place")
    assert list(found) == [("gastrointestinal", "Mamelodi")]


def test_an_acknowledged_alert_speaks_again_each_time_it_doubles(
    alert, write, admin, settings, mailoutbox
):
    settings.MAIL_CONFIGURED = True
    admin.email, admin.is_on_call = "lead@example.org", True
    admin.save()
    Alert.objects.update(raised_at=timezone.now() - timedelta(days=5))
    for note, more in (("Phoned the clinic", 24), ("Told the district", 24)):
        acknowledge_alert(alert_id=alert.pk, note=note, admin=admin)
        check_for_rises()
        assert not open_alerts().exists()
        write(ago=0, mothers=more)
        check_for_rises()
        reopened = open_alerts().get(pk=alert.pk)
        assert reopened.wording in mailoutbox[-1].body
    assert (len(mailoutbox), Alert.objects.count()) == (2, 1)
    assert "Phoned the clinic" in reopened.earlier_notes


@pytest.fixture
def many_places(write):
    """So many that one place needs a far larger rise than all of them together."""
    for ago in range(1, 25):
        write(ROUTINE, ago=ago, mothers=3)
        write(ago=ago, place="Soweto")
    for number in range(8):
        write(ROUTINE, ago=3, place=f"Clinic {number}", mothers=5)


@pytest.mark.parametrize("elsewhere", [1, 3])
def test_a_cluster_first_seen_overall_stays_one_alert(many_places, write, elsewhere):
    write(mothers=4)
    write(place="", mothers=elsewhere + 1)
    assert raised() == [("hemorrhagic", "")]
    write(ago=0, mothers=20)
    assert raised() == raised() == [("hemorrhagic", "Umlazi")]


def test_a_rise_everywhere_is_not_hidden_by_one_places_alert(quiet_weeks, write):
    write(mothers=11)
    for number in range(30):
        write(place=f"Clinic {number}")
    assert sorted(raised()) == [("hemorrhagic", ""), ("hemorrhagic", "Umlazi")]


def test_admins_see_an_open_alert_on_every_page_and_poll(alert, client, admin, nurse):
    def shown(user):
        client.force_login(user)
        return [alert.title in client.get(url).text for url in ("/", "/reports/", "/live/")]

    assert alert.title == "Bleeding in Umlazi"
    assert (shown(admin), shown(nurse)) == ([True] * 3, [False] * 3)
    acknowledge_alert(alert_id=alert.pk, note="Seen", admin=admin)
    assert shown(admin) == [False] * 3


def test_a_retired_syndromes_days_still_open(alert, client, admin):
    retire_label(label_id=alert.syndrome_id, admin=admin)
    client.force_login(admin)
    query = {"syndrome": "hemorrhagic", "since": day(1), "until": day(1)}
    assert client.get("/early-warning/messages/", query).context["mothers"] == 12


def test_an_upgrade_gives_plain_names_except_where_the_desk_chose_one(desk):
    for slug, name in {"botulinic": "Botulinic", "respiratory": "Chest"}.items():
        Label.objects.filter(slug=slug).update(name=name)
    import_module("helpdesk.surveillance.migrations.0004_plain_syndrome_names").rename(apps, None)
    names = [Label.objects.get(slug=slug).name for slug in ("botulinic", "respiratory")]
    assert names == ["Sight, speech or swallowing", "Chest"]
