"""What her channel will carry, known before a nurse presses Send."""

from dataclasses import dataclass
from datetime import timedelta

from django.utils import timezone

from helpdesk.inbox.errors import RefusedError
from helpdesk.inbox.models import Channel, Conversation, Route
from helpdesk.inbox.shift.outbox import last_message

CLOSING_SOON = timedelta(hours=4)


@dataclass(frozen=True)
class WayBack:
    channel: Channel
    route: Route | None

    @property
    def template(self) -> str:
        """What the channel's approved template says, if it has one."""
        settings = self.channel.settings
        name = settings.get("template_name", "")
        return name and (settings.get("template_text") or f"Template: {name}")

    @property
    def is_closing_soon(self) -> bool:
        closes_at = self.route.window_closes_at if self.route else None
        return closes_at is not None and closes_at - timezone.now() < CLOSING_SOON

    def require_open(self) -> Route:
        if self.route is None:
            raise RefusedError("no_address", "Her message came with no sender to reply to.")
        if not self.channel.is_active:
            raise RefusedError("channel_off", f"{self.channel} is switched off. Phone her instead.")
        return self.route

    def require_carries(self, text: str) -> None:
        if self.require_open().is_window_closed:
            advice = "Send the template, or phone her." if self.template else "Phone her instead."
            raise RefusedError(
                "window_closed", f"WhatsApp's 24 hours since her last message are over. {advice}"
            )
        if len(text) > (longest := self.channel.provider.longest_reply):
            raise RefusedError(
                "too_long",
                f"{self.channel} carries {longest:,} characters, and this reply has "
                f"{len(text):,}. Shorten it, or send it in two parts.",
            )


def way_back(conversation: Conversation) -> WayBack | None:
    """None if she last wrote by the API or in a file."""
    last = last_message(conversation)
    if last.channel is None:
        return None
    return WayBack(last.channel, conversation.contact.routes.filter(channel=last.channel).first())
