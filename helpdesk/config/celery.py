"""The Celery app. The `learning` queue trains the model; `outside` takes whatever is slow."""

import os

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "helpdesk.config.settings")

app = Celery("nursedesk")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()
app.set_default()  # Otherwise only the importing thread would find it.
