"""Runs inside a desk, and notes what its tables hold and what its users get from it.

The released code ran this too, so it uses only the ORM and HTTP, and imports nothing of ours.
"""

import hashlib
import hmac
import json
from base64 import b64encode

from django.apps import apps
from django.test import Client
from django_otp.oath import totp

PAGES = """
    /  /?show=snoozed  /?show=closed  /?q=clinic  /handover/  /acknowledgements/  /review/
    /review/doubtful/  /review/hard/  /accounts/  /hours/  /files/  /files/imports/1/
    /files/imports/2/  /model/  /model/missed/  /model/controls/
    /privacy/  /reports/  /early-warning/  /early-warning/alerts/
    /early-warning/alerts/1/  /signs/  /signs/1/  /signs/2/  /labels/  /miss-cost/  /attachments/1/
    /admin/  /admin/accounts/user/  /admin/accounts/user/2/history/  /admin/accounts/apitoken/
    /admin/accounts/auditentry/
"""
CALLS = "messages/ queue/ labels/ model/ outbox/ surveillance/alerts/ privacy/retention/"


def read_tables():
    """Every row by table, as JSON. A binary value is given as its digest."""

    def plain(value):
        is_binary = isinstance(value, bytes | memoryview)
        return hashlib.sha256(value).hexdigest() if is_binary else str(value)

    tables = {
        model._meta.db_table: list(model._base_manager.order_by("pk").values())
        for model in apps.get_models(include_auto_created=True)
    }
    return json.loads(json.dumps(tables, default=plain))


def visitor(token=None):
    headers = {"Authorization": f"Token {token}"} if token else {}
    return Client(headers={"Host": "localhost", **headers})


def sign_in(username, password, key=None):
    client = visitor()
    client.post("/accounts/login/", {"username": username, "password": password})
    if key:
        assert client.get("/").status_code == 302, "A password alone let her in"
        client.post("/accounts/login/code/", {"code": f"{totp(bytes.fromhex(key)):06}"})
    return client


def open_pages(known):
    """The pages that each person can open."""
    pages = [*PAGES.split(), *(f"/conversations/{each}/" for each in known["conversations"])]
    clients = {name: sign_in(name, *secrets) for name, secrets in known["people"].items()}
    return {
        name: [page for page in pages if client.get(page).status_code == 200]
        for name, client in clients.items()
    }


def make_calls(known):
    """The status that each token gets from each call."""
    return {
        name: {call: visitor(token).get(f"/api/v1/{call}").status_code for call in CALLS.split()}
        for name, token in known["tokens"].items()
    }


def call_webhook(known, secret):
    message = {"id": "later", "from": "27820009001", "type": "text", "text": {"body": "hello"}}
    body = json.dumps({"messages": [message]}).encode()
    signature = b64encode(hmac.digest(secret.encode(), body, "sha256")).decode()
    headers = {"X-Turn-Hook-Signature": signature}
    return visitor().post(known["hook_path"], body, "application/json", headers=headers).status_code


def observe(known):
    """`known` holds the passwords, tokens and addresses that the desk's users would have."""
    return {
        "tables": read_tables(),  # First, since looking adds rows.
        "pages": open_pages(known),
        "calls": make_calls(known),
        "webhook": [call_webhook(known, each) for each in ("wrong", known["webhook_secret"])],
    }
