"""Her words and number go only where a nurse reads them, and stay text when they get there."""

import csv
import io
import logging
import re
from unittest import mock

import pytest
from celery import current_app
from django.contrib.messages import get_messages

from helpdesk.accounts.models import AuditEntry
from helpdesk.config.logs import RedactingFormatter
from helpdesk.inbox.tasks import sweep
from tests.security.crawling import list_fields, open_pages
from tests.security.marks import HER_NUMBER, HER_WORD
from tests.security.walking import browser_of, read, undone

HERS = re.compile(f"{HER_WORD}|{HER_NUMBER[-9:]}")


@pytest.fixture
def log(caplog):
    caplog.handler.setFormatter(RedactingFormatter())
    return caplog


@pytest.mark.slow
def test_no_page_has_her_markup_or_any_inline_code(records, admin):
    showing = 0
    for link, response, page in open_pages(browser_of(admin), records):
        showing += "&lt;zq" in read(response)
        for tag, attributes in page.tags:
            assert tag not in ("zq", "style"), link
            assert not [name for name in attributes if re.fullmatch(r"style|on\w+", name)], link
            assert tag != "script" or "src" in attributes, link

    assert showing > 20


@pytest.mark.slow
def test_no_download_has_her_formula(records, admin):
    client = browser_of(admin)
    responses = [response for _, response, _ in open_pages(client, records)]
    cells = [
        cell
        for response in [*responses, client.post("/files/export/")]
        if response.get("Content-Type", "").startswith("text/csv")
        for row in csv.reader(io.StringIO(read(response)))
        for cell in row
        if "<zq" in cell
    ]

    assert len(cells) > 10
    assert [cell for cell in cells if cell.startswith("=")] == []


@pytest.mark.slow
def test_no_form_puts_her_in_a_log_a_cookie_the_audit_or_the_broker(
    records, admin, log, mailoutbox, django_capture_on_commit_callbacks
):
    client, typed = browser_of(admin), f"{HER_WORD} {HER_NUMBER}"
    forms = {
        (form.method, form.path, *form.fields): form for form, _ in list_fields(client, records)
    }
    about_her = re.compile(r"/($|conversations|privacy|review|files|acknowledgements|next|team)")
    for form in forms.values():
        texts = {name: typed for name, value in form.fields.items() if value == "some words"}
        with undone(client), mock.patch.object(current_app, "send_task") as send_task:
            with django_capture_on_commit_callbacks(execute=True):
                response = form.send(client, **texts if about_her.match(form.path) else {})
            flashes = [str(each) for each in get_messages(response.wsgi_request)]
            kept = [flashes, list(AuditEntry.objects.values()), send_task.call_args_list]
        assert not HERS.search(str(kept)), form

    assert "POST /conversations/" in log.text
    assert not HERS.search(log.text + "".join(mail.body for mail in mailoutbox))


def test_a_crash_is_logged_without_the_values_that_caused_it(log):
    try:
        int(HER_WORD)
    except ValueError:
        logging.getLogger("helpdesk").exception("Error handling /?q=%s", HER_NUMBER)

    assert "int(HER_WORD)" in log.text
    assert "ValueError" in log.text
    assert not HERS.search(log.text)


def test_a_failed_task_is_logged_without_them_too(log):
    with mock.patch.object(sweep, "run", side_effect=KeyError(HER_WORD)):
        sweep.apply()

    assert "raised unexpected: KeyError" in log.text
    assert not HERS.search(log.text)
