"""Following a merge at once, while the worker is still moving the old topic's messages."""

from helpdesk.triage.models import Label
from helpdesk.triage.rules import Rules


def find_survivor(label_id: int, rules: Rules) -> Label:
    label = rules.labels[label_id]
    while label.merged_into_id:
        label = rules.labels[label.merged_into_id]
    return label
