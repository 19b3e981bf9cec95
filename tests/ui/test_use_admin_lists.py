import pytest
from django.utils.html import strip_tags

from helpdesk.accounts import audit
from helpdesk.accounts.models import AuditEntry
from helpdesk.inbox.off_duty import change_desk
from helpdesk.triage.models import DangerSign
from helpdesk.wording import count_of


@pytest.fixture
def signed_in(desk, client, admin):
    client.force_login(admin)
    return client


def test_the_audit_log_names_records_in_words_and_folds_long_details(signed_in, admin):
    sign = DangerSign.objects.first()
    audit.record(actor=admin, action="edit sign", target=sign, detail="<b>" + "12, " * 100)
    page = signed_in.get("/admin/accounts/auditentry/").text
    assert f"Danger sign {sign.pk}" in page
    assert "<details><summary>&lt;b&gt;12," in page


def test_an_entry_with_no_person_record_or_detail_leaves_them_blank(signed_in):
    audit.record(actor=None, action="make backup")
    page = signed_in.get("/admin/accounts/auditentry/?actor__isnull=True").text
    row = page[page.index("<tbody>") : page.index("</tbody>")]
    assert strip_tags(row).replace("&nbsp;", "").strip().endswith("NursedeskMake backup")


def test_changed_settings_are_named_in_words(desk, admin):
    change_desk(admin=admin, urgent_check_minutes=60, open_days=[1])
    assert AuditEntry.objects.first().detail == "Urgent check minutes, open days"


def test_one_of_a_thing_is_singular():
    assert [count_of(n, "row") for n in (0, 1, 1200)] == ["0 rows", "1 row", "1,200 rows"]
