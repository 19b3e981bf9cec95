from helpdesk.insights.models.reports import WaitDay

__all__ = ["WaitDay"]
