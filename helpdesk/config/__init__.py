"""Settings, URLs, the Celery app, and the commands that run a desk."""

# Imported with Django, so that every `shared_task` is bound to this app.
from helpdesk.config.celery import app as celery_app

__all__ = ["celery_app"]
