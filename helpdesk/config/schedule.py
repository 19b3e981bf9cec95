"""Gathers each app's periodic tasks for beat."""

import logging
from datetime import timedelta
from importlib import import_module
from typing import Any

from celery.beat import ScheduleEntry, Scheduler, SchedulingError
from django.apps import apps
from django.utils import timezone
from django.utils.module_loading import module_has_submodule

logger = logging.getLogger(__name__)


def gather_schedule() -> dict[str, dict[str, Any]]:
    """Turn every `tasks.SCHEDULE` (task name to seconds) into beat entries."""
    modules = [
        import_module(f"{app.name}.tasks")
        for app in apps.get_app_configs()
        if module_has_submodule(app.module, "tasks")
    ]
    return {
        task: {
            "task": task,
            "schedule": seconds,
            # A tick that waited until the next one is dropped, so ticks never pile up.
            "options": {"expires": seconds},
            # Due at once: a desk that is restarted every night still runs its daily tasks.
            "last_run_at": timezone.now() - timedelta(seconds=seconds),
        }
        for module in modules
        for task, seconds in getattr(module, "SCHEDULE", {}).items()
    }


class SweepScheduler(Scheduler):
    """Keeps no file: every periodic task is a sweep, which is harmless to repeat."""

    def setup_schedule(self) -> None:
        self.update_from_dict(gather_schedule())

    def apply_entry(self, entry: ScheduleEntry, producer: Any = None) -> None:
        """With the broker down, Celery's own logs a hundred lines of traceback at each tick."""
        try:
            self.apply_async(entry, producer=producer, advance=False)
        except SchedulingError as error:
            logger.warning("%s", error)
