"""What happens around every request."""

from collections.abc import Callable

from django.db import Error as DatabaseFailure
from django.http import HttpRequest, HttpResponse

from helpdesk.accounts.models import User

Handler = Callable[[HttpRequest], HttpResponse]


def answer_health_check(get_response: Handler) -> Handler:
    """Answer /healthz before the host and TLS checks, which a load balancer's probe would fail."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if request.path != "/healthz":
            return get_response(request)
        try:
            User.objects.exists()
        except DatabaseFailure:
            return HttpResponse("unavailable\n", content_type="text/plain", status=503)
        return HttpResponse("ok\n", content_type="text/plain")

    return middleware
