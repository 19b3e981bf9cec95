"""What fills the demo desk. All of it is model-written or simulated."""

from helpdesk.insights.demo.cluster import raise_cluster_alert, simulate_cluster
from helpdesk.insights.demo.history import simulate_history
from helpdesk.insights.demo.quiet_work import leave_work_for_review
from helpdesk.insights.demo.traffic import PLACES, fill_queue, sample_messages, send_sample_message

__all__ = ["fill_demo", "send_sample_message"]


def fill_demo() -> None:
    simulate_history(samples=sample_messages(), places=PLACES, days=84, per_day=90)
    simulate_cluster()
    leave_work_for_review()
    fill_queue()
    raise_cluster_alert()
