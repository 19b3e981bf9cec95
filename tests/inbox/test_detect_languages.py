"""The small desk knows languages only from the everyday sentences, so these texts are like them."""

from datetime import timedelta

import pytest
from django.utils import timezone

from helpdesk.errors import RefusedError
from helpdesk.inbox import languages
from helpdesk.inbox.claims import next_for, take_next
from helpdesk.inbox.languages import correct_language
from helpdesk.inbox.locking import lock_conversations
from helpdesk.inbox.models import Contact, Conversation, Message
from helpdesk.inbox.notes_and_flags import edit_contact
from helpdesk.inbox.queue import QueueFilter
from helpdesk.inbox.rescoring import Retrainer
from helpdesk.inbox.undo import last_action, undo_action
from helpdesk.privacy.erasing import erase_contact
from helpdesk.register.mothers import Registration, register_mothers
from helpdesk.triage.language_editing import add_language, switch_language
from helpdesk.triage.model_cache import current_assessor, current_rules
from helpdesk.triage.models import Example, LanguageModel
from helpdesk.triage.prediction import predict
from helpdesk.triage.withdrawals import restore_labels, set_starter_examples, withdraw_labels
from tests.desk_fixtures import EMERGENCY, ROUTINE

pytestmark = pytest.mark.usefixtures("desk")

ZULU = "Ngifuna ukwazi ukuthi ibhasi lisuka nini kusasa ntambama"
ENGLISH = "The police said that the new building would be required next year"
SHONA = "Mwana wangu ari kupisa muviri kubva nezuro"
UNHEARD_OF = "Qwexto jubbarq vloxim prrq zyzzo"
HER = "+27820009999"


def detected(text):
    return predict([text], current_assessor())[0]["language"]


def hers():
    return Contact.objects.get(address=HER).language


def correct(message, code, nurse):
    correct_language(
        conversation_id=message.conversation_id, nurse=nurse, message_id=message.pk, code=code
    )


def undo(message, nurse):
    action = last_action(message.conversation, nurse)
    undo_action(conversation_id=message.conversation_id, nurse=nurse, action_id=action.pk)
    message.refresh_from_db()


def test_a_message_with_no_language_gets_one_and_the_filter_finds_her(receive, nurse):
    message, _ = receive(ZULU), receive(ENGLISH)
    assert message.language == "zu"
    assert list(QueueFilter(language="zu").apply(current_rules(), nurse)) == [message.conversation]


@pytest.mark.parametrize("text", ["ok", "🙏", "37", SHONA, UNHEARD_OF])
def test_the_desk_does_not_guess(receive, text):
    assert (detected(text), receive(text).language) == (None, "")


def test_a_menu_choice_says_nothing_of_her_language(receive):
    assert receive(ENGLISH, kind=Message.Kind.CHOICE).language == ""


def test_one_message_in_english_does_not_change_her_language_but_two_do(receive):
    receive(ZULU, HER)
    receive("ok thanks", HER)
    assert (receive(ENGLISH, HER).language, hers()) == ("en", "zu")
    receive(ENGLISH, HER)
    assert hers() == "en"


@pytest.mark.parametrize("source", ["provider", "register", "nurse"])
@pytest.mark.parametrize("code", ["zu", "st"])
def test_a_stated_language_replaces_a_guess_and_then_stands(receive, nurse, admin, source, code):
    first = receive(ZULU, HER)
    if source == "provider":
        assert receive(ENGLISH, HER, language=code).language == code
    elif source == "register":
        register_mothers(registrations=[Registration(sender=HER, language=code)], actor=admin)
    else:
        edit_contact(conversation_id=first.conversation_id, nurse=nurse, details={"language": code})
    for _ in range(3):
        assert receive(ENGLISH, HER).language == code
    assert hers() == code


def test_waiting_messages_gain_a_language_after_an_upgrade(receive):
    message, stated = receive(ZULU, HER), receive(ZULU, language="xh")
    Message.objects.update(is_language_guessed=None)
    Message.objects.filter(pk=message.pk).update(language="")
    Contact.objects.filter(address=HER).update(language="", language_lead=None)
    LanguageModel.objects.all().delete()
    Retrainer().catch_up()
    assert [each.language for each in Message.objects.order_by("id")] == ["zu", stated.language]
    assert hers() == "zu"


def test_a_new_language_is_found_in_the_messages_that_wait(receive, admin, catch_up):
    receive(SHONA, HER)
    add_language(code="sn", name="Shona", admin=admin)
    catch_up()
    assert hers() == "sn"


def test_a_correction_wins_and_teaches(receive, nurse, catch_up):
    message, alike = receive(UNHEARD_OF, HER), receive(UNHEARD_OF)
    correct(message, "ve", nurse)
    catch_up()
    alike.refresh_from_db()
    receive(ZULU, HER), receive(ZULU, HER)
    assert (hers(), alike.language, detected(UNHEARD_OF)) == ("ve", "ve", "ve")


def test_undo_goes_back_to_the_correction_before(receive, nurse, catch_up):
    message = receive(UNHEARD_OF, HER)
    for code in ("ve", "ts", "ts"):
        correct(message, code, nurse)
    assert hers() == "ts"
    undo(message, nurse)
    catch_up()
    assert (message.language, hers(), detected(UNHEARD_OF)) == ("ve", "ve", "ve")


@pytest.mark.parametrize("way", ["undo", "withdraw", "erase"])
def test_a_correction_that_is_taken_back_leaves_no_trace(receive, nurse, admin, catch_up, way):
    before, today = LanguageModel.load().digest, timezone.localdate()
    message = receive(UNHEARD_OF, HER)
    correct(message, "ve", nurse)
    catch_up()
    if way == "undo":
        undo(message, nurse)
        assert (message.language, hers()) == ("", "")
    elif way == "withdraw":
        withdrawal = withdraw_labels(teacher=nurse, since=today, until=today, admin=admin)
    else:
        erase_contact(
            conversation_id=message.conversation_id,
            admin=admin,
            seen=message.pk,
            despite_waiting=True,
        )
    catch_up()
    assert (LanguageModel.load().digest, detected(UNHEARD_OF)) == (before, None)
    if way == "withdraw":
        restore_labels(withdrawal_id=withdrawal.pk, admin=admin)
        catch_up()
        assert detected(UNHEARD_OF) == "ve"
    else:
        assert not Example.objects.filter(text=UNHEARD_OF).exists()


def test_correcting_one_message_leaves_her_stated_language(receive, nurse):
    correct(receive(ENGLISH, HER, language="zu"), "en", nurse)
    assert hers() == "zu"


def test_only_a_language_of_the_desk_can_be_chosen(receive, nurse):
    with pytest.raises(RefusedError):
        correct(receive(), "xx", nurse)


def test_withdrawing_the_starter_examples_keeps_detection(admin, catch_up):
    before = LanguageModel.load().digest
    set_starter_examples(withheld=True, admin=admin)
    catch_up()
    assert LanguageModel.load().digest == before


@pytest.fixture
def zulu_nurse(nurse):
    nurse.languages = ["zu"]
    nurse.save()
    return nurse


def test_take_next_prefers_a_language_that_the_nurse_reads(receive, zulu_nurse):
    other, read = receive(language="st"), receive(language="zu")
    assert next_for(zulu_nurse) == take_next(nurse=zulu_nurse) == read.conversation
    assert take_next(nurse=zulu_nurse, another=True) == other.conversation


def test_a_preference_never_crosses_bands_or_holds_an_emergency(receive, zulu_nurse):
    first = receive(EMERGENCY, language="st")
    receive(EMERGENCY, language="zu"), receive(ROUTINE, language="zu")
    assert take_next(nurse=zulu_nurse) == first.conversation


def test_a_mother_is_passed_over_only_for_half_her_target(receive, zulu_nurse):
    band = receive(language="zu").band
    waited = current_rules().targets[band] / 2 + timedelta(minutes=1)
    unread = receive(language="st", sent_at=timezone.now() - waited)
    assert take_next(nurse=zulu_nurse) == unread.conversation


def test_a_nurse_lists_languages_on_the_account_page(client, nurse):
    client.force_login(nurse)
    assert client.post("/accounts/", {"languages": ["xx"]}).status_code == 200
    assert client.post("/accounts/", {"languages": ["zu", "en"]}).status_code == 302
    nurse.refresh_from_db()
    assert nurse.languages == ["zu", "en"]


def test_a_nurse_whose_languages_are_all_switched_off_has_no_preference(receive, zulu_nurse):
    switch_language(code="zu", on=False, admin=None)
    first, _ = receive(language="en"), receive("ok")
    Conversation.objects.update(band=first.band, due_at=first.conversation.due_at)
    assert next_for(zulu_nurse) == first.conversation


def test_a_merge_while_her_language_is_detected_again_stops_nothing(receive, monkeypatch):
    kept, moved = receive("ok"), receive(ZULU)
    Message.objects.update(language="")

    def merge_first(**lookup):
        Message.objects.update(conversation=kept.conversation)
        moved.conversation.contact.delete()
        return lock_conversations(**lookup)

    with monkeypatch.context() as patch:
        patch.setattr(languages, "lock_conversations", merge_first)
        languages.detect_waiting(current_assessor())
    assert Message.objects.get(pk=moved.pk).language == ""


@pytest.mark.parametrize(("given", "code"), [("zu-ZA", "zu"), ("en_GB", "en"), ("pt-BR", "pt-br")])
def test_a_providers_region_does_not_hide_one_of_the_desks_languages(receive, given, code):
    assert receive(language=given).language == code
