"""Every address in the URLconf, filled in with real ids, and a way to visit without effect."""

import itertools
import re
from contextlib import contextmanager
from copy import deepcopy

import pytest
from django.apps import apps
from django.db import transaction
from django.test import Client
from django.urls import URLResolver, get_resolver

from helpdesk.accounts.models import User
from helpdesk.accounts.users import issue_password_path
from helpdesk.inbox.models import SavedAnswer
from helpdesk.inbox.views.actions import ACTIONS
from helpdesk.model_admin.views.languages import SECTIONS
from helpdesk.register.clinics import save_clinic
from helpdesk.reports.views import TABS
from helpdesk.triage.models import DangerSign
from tests.desk_fixtures import find_label

PARAMETER = re.compile(r"\(\?P<\w+>[^)]*\)|<[\w:]+>")


def list_routes(patterns=None, prefix="/"):
    """Each route with `*` for its parameters, such as `/conversations/*/done/`."""
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        route = prefix + PARAMETER.sub("*", str(pattern.pattern)).strip("^$")
        if isinstance(pattern, URLResolver):
            yield from list_routes(pattern.url_patterns, route)
        else:
            yield route


def list_addresses(records):
    """Pairs of a route and a real address on it."""
    link = issue_password_path(user=User.objects.get(username="nurse2"), actor=None)
    *_, user_key, token, _ = link.split("/")
    values = {
        "/accounts/password/set/*/*": [user_key, token],
        "/accounts/welcome/*": ["spent"],
        "/admin/r/*/*": [1, 1],
        "/admin/*": ["accounts"],
        "/alerts/*": [records.alert.pk],
        "/attachments/*": [records.attachment.pk],
        "/channels/*": [records.channel.pk],
        "/clinics/*": [save_clinic(name="Tembisa", admin=None).pk],
        "/conversations/*/do/*": [records.message.conversation_id, tuple(ACTIONS)],
        "/conversations/*": [records.message.conversation_id],
        "/hooks/*/*": records.channel.hook_path.split("/")[2:4],
        "/imports/*": [records.job.pk],
        "/labels/*": [find_label("topic", "feeding").pk],
        "/languages/*/edit/*": ["zu", tuple(SECTIONS)],
        "/languages/*": ["zu"],
        "/messages/*": [records.message.pk],
        "/outbox/*": [records.reply.pk],
        "/reports/*": [tuple(TABS)],
        "/restore/*": [records.withdrawal.pk],
        "/saved-answers/*": [SavedAnswer.objects.first().pk],
        "/signs/*": [DangerSign.objects.first().pk],
        "/team/complaints/*": [records.message.pk],
        "/team/replies/*": [records.reply.pk],
        "/team/second-looks/*": [records.second_look.pk],
        "/unparsed/*": [records.unparsed_webhook.pk],
        "/your-replies/*": [records.review.pk],
    }
    for route in list_routes():
        if "*" not in route:
            choices = []
        elif model := re.match(r"/admin/(\w\w+)/(\w+)/\*", route):
            first = apps.get_model(*model.groups()).objects.first()
            choices = [first.pk if first else 1]
        else:
            choices = next((each for part, each in values.items() if part in route), None)
            assert choices, f"Give {route} real values in list_addresses"
        options = (each if isinstance(each, tuple) else [each] for each in choices)
        for chosen in itertools.product(*options):
            yield route, route.replace("*", "{}").format(*chosen)


def browser_of(user, **options):
    """A client with her session. A server error comes back as a response."""
    client = Client(raise_request_exception=False, **options)
    if user:
        client.force_login(user, "helpdesk.accounts.authentication.StaffBackend")
    return client


@contextmanager
def undone(client):
    """Whatever happens inside, even signing out, is forgotten afterwards."""
    cookies = deepcopy(client.cookies)
    with transaction.atomic():
        yield
        transaction.set_rollback(True)
    client.cookies = cookies


def read(response):
    """The whole body. A streamed one can fail as late as this."""
    if response.streaming:
        response.streaming_content = [body := response.getvalue()]
        return body.decode(errors="replace")
    return response.content.decode(errors="replace")


def assert_none(faults):
    found = [f"{place}: {fault}" for place, fault in faults.items() if fault]
    if found:
        pytest.fail("\n".join(found), pytrace=False)


def fault_in(response):
    """What caused a server error, or nothing."""
    if response.status_code < 500:
        return ""
    return repr(response.exc_info[1])[:150] if response.exc_info else str(response.status_code)
