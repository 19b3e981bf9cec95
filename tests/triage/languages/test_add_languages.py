import pytest
from django.core.exceptions import ValidationError
from django.core.management import CommandError, call_command

from helpdesk.triage.bands import Band
from helpdesk.triage.language_editing import add_language, choose_languages, switch_language
from helpdesk.triage.model_cache import current_assessor, current_rules
from helpdesk.triage.models import DangerSign, Example, Language
from helpdesk.triage.starter.upgrading import upgrade_starter, waiting_updates
from helpdesk.triage.teaching import withhold_starter_examples
from tests.triage.languages.stories import sign, sign_off, signs_in, taught

pytestmark = pytest.mark.usefixtures("desk")


def test_when_the_command_returns_the_pack_is_in_use_with_no_worker(ship, capsys):
    ship()
    call_command("addlanguage", "luo")
    assert "model-written" in capsys.readouterr().out
    assert not Example.objects.filter(is_pending=True).exists()
    urgent, thanks = current_assessor().assess(["nyathi nigi liel", "erokamano sista"])
    assert (urgent.signs, thanks.band) == ((sign().pk,), Band.ROUTINE)


def test_adding_twice_changes_nothing(luo):
    before = list(DangerSign.objects.values()), Example.objects.count()
    assert add_language(code=" LUO ", admin=None) == luo
    assert (list(DangerSign.objects.values()), Example.objects.count()) == before


@pytest.mark.parametrize("arguments", [["Swahili"], ["sms"], ["s w"], ["zul", "--name", "Zulu"]])
def test_a_bad_code_or_a_taken_name_is_refused(arguments):
    with pytest.raises(CommandError, match="code"):
        call_command("addlanguage", *arguments)
    assert Language.objects.count() == 11


def test_only_the_signs_that_gain_phrases_lose_their_sign_off(ship, admin):
    sign_off(admin), sign_off(admin, "fits"), ship()
    add_language(code="luo", admin=admin)
    assert (sign().signed_off_by, sign("fits").signed_off_by) == ("", "Dr A")
    assert not waiting_updates(list(DangerSign.objects.all()))


def test_withdrawn_starters_take_a_new_packs_with_them(ship):
    withhold_starter_examples(withheld=True), ship()
    add_language(code="luo", admin=None)
    assert set(Example.objects.filter(language="luo").values_list("is_withheld")) == {(True,)}


def test_a_better_pack_arrives_with_an_upgrade(luo, ship):
    ship(fever=["liel", "midhusi"], messages="text,urgency,topic,syndrome\nkonya,urgent,,\n")
    upgrade_starter()
    assert (signs_in("midhusi"), taught()) == (["fever"], {"konya": "urgent"})


def test_switching_off_and_on_again_loses_nothing(luo, receive, catch_up):
    message = receive("liel")
    switch_language(code="luo", on=False, admin=None)
    catch_up()
    message.refresh_from_db()
    assert (message.signs, taught(), "luo" in current_rules().languages) == ([], {}, False)
    assert not receive("weyo").conversation.contact.opted_out_at
    switch_language(code="luo", on=True, admin=None)
    assert (signs_in("liel"), len(taught())) == (["fever"], 2)


def test_editing_a_sign_keeps_the_phrases_of_a_language_that_is_off(luo, admin, client):
    switch_language(code="luo", on=False, admin=None)
    client.force_login(admin)
    url = f"/signs/{sign().pk}/edit/"
    typed = {field.name: field.value() or "" for field in client.get(url).context["form"]}
    assert client.post(url, typed).context["form"].draft.phrases["luo"] == ["liel"]


def test_english_stays_on(luo):
    with pytest.raises(ValidationError):
        switch_language(code="en", on=False, admin=None)
    choose_languages(codes=["luo"], admin=None)
    assert current_rules().languages == {"en": "English", "luo": "Dholuo"}
    assert (signs_in("igazi"), signs_in("I had fever")) == ([], ["fever"])


@pytest.mark.parametrize(("text", "is_out"), [("WEYO", True), ("weyo.", True), ("ok weyo", False)])
def test_a_packs_word_opts_her_out(luo, receive, text, is_out):
    assert bool(receive(text).conversation.contact.opted_out_at) == is_out


def test_it_can_be_chosen_wherever_a_language_is(luo, admin, client, receive):
    message = receive(language="Dholuo")
    assert (message.language, current_rules().language_code("LUO")) == ("luo", "luo")
    client.force_login(admin)
    for url in ("/", message.conversation.get_absolute_url(), "/saved-answers/add/", "/signs/new/"):
        assert "Dholuo" in client.get(url).text, url
    receive("what can my baby eat")
    assert "baby eat" not in client.get("/?language=luo").text


def test_the_page_that_adds_a_pack_says_that_it_is_unchecked(ship, admin, client):
    ship(), client.force_login(admin)
    page = client.get("/languages/").text
    assert "Add Dholuo" in page
    assert "model-written and unchecked" in page
    assert client.post("/languages/luo/switch-on/").url == "/languages/luo/"
    assert client.post("/languages/", {"code": "yo", "name": "Yorùbá"}).url == "/languages/yo/"
    assert "no phrase in" in client.get("/languages/yo/").text


def test_a_code_that_names_a_field_of_a_sign_leaves_its_form_whole(admin, client):
    add_language(code="id", admin=admin)
    client.force_login(admin)
    assert client.get(f"/signs/{sign().pk}/edit/").context["form"]["id"].value() == ""


def test_a_regions_code_is_not_taken_for_a_language_with_no_pack():
    with pytest.raises(CommandError, match="Swahili has the code sw"):
        call_command("addlanguage", "sw_KE")
    assert add_language(code="sw-cd", name="Kingwana", admin=None).is_on


def test_a_language_that_was_added_with_no_name_can_be_given_one():
    call_command("addlanguage", "luy")
    with pytest.raises(CommandError, match="has the code zu"):
        call_command("addlanguage", "luy", "--name", "Zulu")
    for name in ("Lu\udcffhya", "Another"):
        call_command("addlanguage", "luy", "--name", name)
    assert current_rules().languages["luy"] == "Lu\ufffdhya"


def test_a_sign_off_does_not_cover_the_phrases_of_a_language_that_was_off(luo, admin, client):
    switch_language(code="luo", on=False, admin=admin)
    sign_off(admin), sign_off(admin, "fits")
    client.force_login(admin)
    assert "ends the sign-off of 1 danger sign" in client.get("/languages/luo/").text
    client.post("/languages/luo/switch-on/")
    assert (sign().signed_off_by, sign("fits").signed_off_by) == ("", "Dr A")


def test_the_languages_that_are_on_are_listed_first(desk, admin, client):
    client.force_login(admin)
    client.post("/languages/", {"code": "yo", "name": "Yorùbá"})
    client.post("/languages/af/switch-off/")
    codes = [language.code for language, _ in client.get("/languages/").context["rows"]]
    assert (codes[0], codes[-1]) == ("en", "af")
