"""What fills the demo desk. All of it is model-written or simulated."""

from helpdesk.insights.demo.traffic import fill_queue, send_sample_message

__all__ = ["fill_demo", "send_sample_message"]


def fill_demo() -> None:
    fill_queue()
