from helpdesk.insights.models.reports import WaitDay
from helpdesk.insights.models.surveillance import Alert, SyndromeDay, Watch

__all__ = ["Alert", "SyndromeDay", "WaitDay", "Watch"]
