from django.contrib import admin
from django.http import HttpRequest
from django.template.response import TemplateResponse


def show_once(
    request: HttpRequest, *, title: str, advice: str, secrets: list[tuple[str, str]], back: str
) -> TemplateResponse:
    """Show named secrets in the response itself: a flashed message would rest in a cookie."""
    context = {"title": title, "advice": advice, "secrets": secrets, "back": back}
    return TemplateResponse(
        request, "accounts/shown_once.html", admin.site.each_context(request) | context
    )
