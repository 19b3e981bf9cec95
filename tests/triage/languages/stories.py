from helpdesk.triage import sign_editing
from helpdesk.triage.model_cache import current_rules
from helpdesk.triage.models import DangerSign, Example


def signs_in(text):
    rules = current_rules()
    return [rules.signs[match.key].slug for match in rules.find_signs(text)]


def sign(slug="fever"):
    return DangerSign.objects.get(slug=slug)


def sign_off(admin, slug="fever"):
    seen = sign_editing.SignDraft.of(sign(slug)).edition
    sign_editing.record_sign_off(sign_id=sign(slug).pk, clinician="Dr A", seen=seen, admin=admin)


def taught(code="luo"):
    """The language's starter messages that have an urgency."""
    examples = Example.objects.filter(language=code, source_id=None, label__scheme="urgency")
    return dict(examples.values_list("text", "label__slug"))
