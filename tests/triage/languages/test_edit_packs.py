import csv
import io

import pytest
from django.core.exceptions import ValidationError
from django.core.files.uploadedfile import SimpleUploadedFile

from helpdesk.accounts.models import AuditEntry
from helpdesk.imports.packs import WIDTHS, export_pack, list_rows, read_pack
from helpdesk.imports.tables import TableError
from helpdesk.triage.bands import Band
from helpdesk.triage.language_editing import add_language
from helpdesk.triage.model_cache import current_rules
from helpdesk.triage.models import DangerSign, Language
from helpdesk.triage.pack_editing import Entry, Part, change_pack
from helpdesk.triage.signs import shipped_packs
from helpdesk.triage.starter.upgrading import upgrade_starter, waiting_updates
from tests.triage.languages.stories import sign, sign_off, signs_in, taught

pytestmark = pytest.mark.usefixtures("desk")


@pytest.fixture
def as_admin(client, admin):
    client.force_login(admin)
    return client


def word(name, text):
    return Entry(Part.WORD, name, text)


def as_csv(rows):
    file = io.StringIO()
    csv.writer(file).writerows([WIDTHS, *rows])
    return file.getvalue().encode()


def row(part, about, text, urgency="", language="Dholuo"):
    return (language, part, about, text, urgency, "", "", "")


def preview(as_admin, section, **changes):
    """The page after Preview, and a function that presses Save on it."""
    url = f"/languages/luo/edit/{section}/"
    typed = {field.name: field.value() or "" for field in as_admin.get(url).context["form"]}
    page = as_admin.post(url, typed | changes)

    def save(**later):
        return as_admin.post(
            url, typed | changes | later | {"save": page.context["change"].edition}
        )

    return page, save


def test_a_phrase_is_previewed_then_saved_like_any_edit_to_a_sign(
    luo, as_admin, admin, receive, catch_up
):
    message = receive("an gi midhusi")
    sign_off(admin)
    page, save = preview(as_admin, "phrases", **{f"phrase_{sign().pk}": "liel\nmidhusi"})
    assert (len(page.context["preview"].gained), page.context["change"].lapsing) == (1, [sign()])
    assert not signs_in("midhusi")
    assert (save().status_code, save().status_code) == (302, 302)
    catch_up()
    message.refresh_from_db()
    assert (message.band <= Band.URGENT, sign().signed_off_by) == (True, "")
    assert "added luo: midhusi" in AuditEntry.objects.get(action="edit danger sign").detail


def test_an_edit_after_the_preview_is_previewed_again(luo, as_admin):
    _, save = preview(as_admin, "keywords", stop="weyo, chung")
    assert save(stop="chung").context["edited_since"]
    assert Language.objects.get(code="luo").word_changes == {}


def test_a_colleagues_words_are_not_undone_by_a_page_left_open(luo, as_admin):
    _, save = preview(as_admin, "keywords", stop="weyo, chung")
    change_pack(code="luo", added=[word("stop", "gik")], removed=[], admin=None)
    assert "Someone changed" in save().text


def test_the_preview_warns_of_harm_to_other_languages(luo, as_admin):
    page, _ = preview(as_admin, "phrases", **{f"phrase_{sign().pk}": "*orridge"})
    assert [(text, is_missed) for text, _, is_missed in page.context["harmed"]] == [
        ("nyathi nigi liel", True),
        ("when can my baby eat porridge", False),
    ]


def test_starter_messages_are_added_relabelled_and_removed_on_a_page(luo, as_admin):
    changes = {"text_0": "konya", "urgency_0": "urgent", "text_3": "", "urgency_4": "emergency"}
    preview(as_admin, "messages", **changes)[1]()
    assert taught() == {"konya": "urgent", "nyathi nigi liel": "emergency"}
    assert "konya" not in AuditEntry.objects.get(action="edit language pack").detail


@pytest.mark.parametrize(
    ("name", "lapsed"),
    [("stop", set()), ("[head]", {"severe-headache"}), ("negations", {"severe-headache", "rape"})],
)
def test_words_end_the_sign_off_of_the_signs_that_they_affect(luo, admin, name, lapsed):
    signed = {"severe-headache", "rape"}
    for slug in signed:
        sign_off(admin, slug)
    change_pack(code="luo", added=[word(name, "wich")], removed=[], admin=admin)
    assert {slug for slug in signed if not sign(slug).signed_off_at} == lapsed


@pytest.mark.parametrize(
    ("entry", "reason"),
    [
        (word("stop", "liel"), "phrase of “Fever”"),
        (word("stop", "yes"), "a yes"),
        (word("stop", "start"), "both out and in"),
        (word("stop", "..."), "Use a word"),
        (word("negations", "ok en"), "commas"),
        (word("negations", "ong*"), "in full"),
        (word("[baby]", "ny*"), "match too much"),
        (Entry(Part.PHRASE, "fever", '"liel'), "quotation"),
        (Entry(Part.MESSAGE, "", "konya", ("", "", "")), "an urgency"),
        (Entry(Part.MESSAGE, "", "??? ????", ("urgent", "", "")), "letters were lost"),
    ],
)
def test_a_bad_entry_is_refused_with_the_good_ones(luo, entry, reason):
    good = Entry(Part.PHRASE, "fits", "ndulme")
    with pytest.raises(ValidationError, match=reason):
        change_pack(code="luo", added=[good, entry], removed=[], admin=None)
    assert not signs_in("ndulme")


def test_stop_cannot_be_taken_from_english():
    with pytest.raises(ValidationError, match="providers"):
        change_pack(code="en", added=[], removed=[word("stop", "stop")], admin=None)


def test_an_upgrade_keeps_what_admins_changed_and_brings_the_rest(luo, ship, admin):
    thanks = Entry(Part.MESSAGE, "", "erokamano, sista", ("routine", "acknowledgement", ""))
    added = [word("stop", "chung"), Entry(Part.PHRASE, "fever", "midhusi")]
    change_pack(code="luo", added=added, removed=[word("stop", "weyo"), thanks], admin=admin)
    ship(stop=("weyo", "gik"), fever=["liel", "del maliet"])
    upgrade_starter()
    assert set(current_rules().packs["luo"].words["stop"]) == {"chung", "gik"}
    assert list(taught()) == ["nyathi nigi liel"]
    differences = waiting_updates(list(DangerSign.objects.all()))[sign().pk].differences()
    assert [(each.ours or each.shipped, each.is_desks_own) for each in differences] == [
        ("del maliet", False),
        ("midhusi", True),
    ]


@pytest.mark.slow
@pytest.mark.parametrize("code", shipped_packs())
def test_every_shipped_pack_comes_back_from_its_sheet_unchanged(code):
    language, rules = add_language(code=code, admin=None), current_rules()
    sheet = export_pack(language=language, rules=rules, admin=None)
    change, notices = read_pack(sheet, language, rules)
    assert (change.added, change.removed, notices) == ([], [], [])


def test_a_corrected_sheet_is_previewed_then_imported(luo, as_admin):
    assert as_admin.get("/languages/luo/export/").content.startswith(b"PK")
    rows = [each for each in list_rows(luo, current_rules()) if each[3] != "erokamano, sista"]
    rows += [
        row("danger phrase", "FEVER", "“del maliet”"),
        row("Exception", "Fever", "liel ratong"),
        row("Word list", "Opt-out words", "Chung, wek uru"),
        row("Starter message", "", "konya", "Emergency"),
    ]
    file = SimpleUploadedFile("pack.csv", as_csv(rows))
    page = as_admin.post("/languages/luo/import/", {"file": file})
    change = page.context["change"]
    assert (len(change.added), len(change.removed), signs_in("del maliet")) == (5, 1, [])
    saved = {"carried": page.context["form"].carried, "save": change.edition}
    for _ in range(2):
        assert as_admin.post("/languages/luo/import/", saved).status_code == 302
    assert AuditEntry.objects.filter(action="edit language pack").count() == 1
    assert (signs_in("del maliet"), signs_in("liel ratong")) == (["fever"], [])
    assert "wek uru" in current_rules().packs.every["stop"]
    assert taught() == {"konya": "emergency", "nyathi nigi liel": "urgent"}


@pytest.mark.parametrize("name", ["LUO", "Dholuo.", "Ｄｈｏｌｕｏ"])
def test_a_sheet_may_spell_its_language_in_other_ways(luo, name):
    sheet = as_csv([row("Danger phrase", "Fever", "midhusi", language=name)])
    assert read_pack(sheet, luo, current_rules())[0].added == [
        Entry(Part.PHRASE, "fever", "midhusi")
    ]


def test_a_part_of_a_sheet_leaves_the_rest_alone(luo):
    sheet = as_csv([row("Word list", "Opt-out words", "")])
    change, notices = read_pack(sheet, luo, current_rules())
    assert (change.added, change.removed) == ([], [word("stop", "weyo")])
    assert "stay as they are: 3" in notices[0]


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (row("Phrase", "Fever", "liel"), "Row 2: Under Part"),
        (row("Danger phrase", "Feever", "liel"), "Row 2: The desk has no danger sign “Feever”"),
        (row("Danger phrase", "Fever", "li*"), "Row 2: .* match too much"),
        (row("Starter message", "", "konya", "Soon"), "Row 2: The desk has no urgency “Soon”"),
        (row("Danger phrase", "Fever", "imfiva", language="isiZulu"), "not for Dholuo"),
    ],
)
def test_a_bad_sheet_names_its_fault(luo, bad, reason):
    with pytest.raises(TableError, match=reason):
        read_pack(as_csv([bad]), luo, current_rules())
