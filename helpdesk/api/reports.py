"""The month's figures, for supervisors and admins."""

from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from helpdesk.accounts.access import CanSupervise
from helpdesk.api.representations import schema_of
from helpdesk.monthly.figures import ReportData, report_month
from helpdesk.monthly.forms import MonthForm
from helpdesk.triage.model_cache import current_rules


class Monthly(APIView):
    permission_classes = (CanSupervise,)

    @extend_schema(
        parameters=[
            OpenApiParameter("month", description="As 2027-01. By default, the last whole one."),
            OpenApiParameter("district", description="By default, the whole programme."),
        ],
        responses={200: schema_of(ReportData)},
    )
    def get(self, request: Request) -> Response:
        """A calendar month's figures, with the month before. A hidden count is null."""
        form = MonthForm(request.query_params)
        if not form.is_valid():
            raise ValidationError({name: [*map(str, each)] for name, each in form.errors.items()})
        first, district = form.cleaned_data["month"], form.cleaned_data["district"]
        return Response(report_month(first, district, current_rules()))
