"""Makes a ticket of each text on standard input. Prints an API token and a session id."""

import json
import sys

import django

django.setup()

from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import connection
from django.test import Client
from django.utils import timezone
from rest_framework.authtoken.models import Token

from helpdesk.models import Queue, Ticket

call_command("migrate", verbosity=0)
texts, now = json.load(sys.stdin), timezone.now()
queue = Queue.objects.create(title="Mothers", slug="mothers")
Ticket.objects.bulk_create(
    (
        Ticket(
            queue=queue,
            title=text[:60],
            description=text,
            priority=1 + number % 5,
            status=Ticket.CLOSED_STATUS if number % 10 else Ticket.OPEN_STATUS,
            created=now,
            modified=now,
        )
        for number, text in enumerate(texts)
    ),
    batch_size=1_000,
)
if connection.vendor == "postgresql":
    connection.cursor().execute("VACUUM ANALYZE")
user, client = User.objects.create_superuser("admin"), Client()
client.force_login(user)
print(Token.objects.create(user=user).key, client.cookies["sessionid"].value)
