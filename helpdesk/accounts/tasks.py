from celery import shared_task
from django.contrib.sessions.backends.db import SessionStore

SCHEDULE = {"helpdesk.accounts.tasks.clear_expired_sessions": 60.0 * 60}


@shared_task
def clear_expired_sessions() -> None:
    SessionStore.clear_expired()
