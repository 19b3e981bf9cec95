import json
from collections.abc import Callable
from typing import TypeVar

from django.core.management import BaseCommand
from rich.console import Console, RenderableType

Report = TypeVar("Report")


class ReportCommand(BaseCommand):
    """Its report goes to standard output, and its notices to standard error."""

    def notify(self, notice: str) -> None:
        self.stderr.write(notice, style_func=str)

    def print_report(
        self, report: Report, draw: Callable[[Report], RenderableType], *, as_json: bool
    ) -> None:
        if as_json:
            self.stdout.write(json.dumps(report, indent=2))
            return
        console = Console(highlight=False)
        with console.capture() as drawn:
            console.print(draw(report))
        self.stdout.write(drawn.get())
