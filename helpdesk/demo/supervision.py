"""Model-written stories that give each of the supervisor's pages something to show."""

from django.utils import timezone

from helpdesk.accounts.models import SUPERVISING_ROLES, User
from helpdesk.demo.cases import Story
from helpdesk.inbox.case_actions import record_outcome
from helpdesk.inbox.claims import claim
from helpdesk.inbox.closing import close_conversation
from helpdesk.inbox.labelling import relabel_message
from helpdesk.inbox.models import Case, Reply, ReplyReview
from helpdesk.supervision.complaints import Step, mark_complaint
from helpdesk.supervision.replies import review_reply
from helpdesk.triage.model_cache import current_rules


def leave_work_for_supervisor() -> None:
    _second_looks()
    if supervisor := User.objects.filter(role__in=SUPERVISING_ROLES).order_by("id").last():
        _curt_reply(supervisor)
        _mistreatment(supervisor)
    story = Story("+27005000007", "Palesa", "Soweto")
    story.mother_writes("Which day does the clinic do the six week injections?")
    claim(conversation_id=story.last.conversation_id, nurse=story.nurse)
    User.objects.filter(pk=story.nurse.pk).update(active_at=timezone.now())


def _second_looks() -> None:
    story = Story("+27005000001", "Dineo", "Umlazi")
    story.mother_writes("My sister had fits this morning and she is 8 months")
    story.time_passes(6)
    story.nurse_replies("She needs the hospital now. Can you call an ambulance?", "emergency")
    story.time_passes(180)
    record_outcome(
        conversation_id=story.last.conversation_id,
        nurse=story.nurse,
        outcome=Case.Outcome.UNREACHABLE,
        seen=story.last.pk,
        note="Phoned three times, and it goes to voicemail",
    )
    story.time_passes(95)

    story = Story("+27005000002", "Lerato", "Mamelodi")
    story.mother_writes("I am 30 weeks and I am bleeding a lot")
    story.time_passes(9)
    close_conversation(
        conversation_id=story.last.conversation_id,
        nurse=story.nurse,
        seen=story.last.pk,
        reason="Looks like the same mother as this morning",
    )
    story.time_passes(50)

    story = Story("+27005000003", "Ayanda", "Soweto")
    story.mother_writes("My baby is not breathing nicely through her blocked nose, she feeds well")
    story.time_passes(5)
    routine = {"urgency": current_rules().find_label("urgency", "routine")}
    relabel_message(message_id=story.last.pk, labels=routine, nurse=story.nurse, seen=story.last.pk)
    story.nurse_replies("Try salt water drops before feeds. Write at once if her ribs pull in.")
    story.time_passes(30)


def _curt_reply(supervisor: User) -> None:
    story = Story("+27005000004", "Busi", "Umlazi")
    story.mother_writes("The clinic had no iron tablets again, where else can I get them")
    story.time_passes(40)
    story.nurse_replies("Not our department. Ask the clinic.", "routine")
    story.time_passes(15)
    review_reply(
        reply_id=Reply.objects.get(conversation=story.last.conversation_id).pk,
        supervisor=supervisor,
        mark=ReplyReview.Mark.NEEDS_A_WORD,
        note="She had already asked the clinic. Say sorry, and name another place she can try.",
    )


def _mistreatment(supervisor: User) -> None:
    for number, name, text in (
        (5, "Thandi", "The nurse shouted at me in front of everyone for coming late"),
        (6, "Nomsa", "The guard chased me out and said the clinic is full"),
    ):
        story = Story(f"+2700500000{number}", name, "Mamelodi")
        story.mother_writes(text)
        story.time_passes(20)
        story.nurse_replies("I am sorry. That should not happen, and I will report it.", "routine")
        story.time_passes(number * 60)
    mark_complaint(
        message_id=story.last.pk,
        supervisor=supervisor,
        step=Step.REFERRED,
        note="the district’s quality manager",
    )
