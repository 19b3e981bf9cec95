"""What each provider sends and accepts. A new provider is one module, and a line here."""

from helpdesk.channels.africastalking import AfricasTalking
from helpdesk.channels.meta import Meta
from helpdesk.channels.provider import Provider
from helpdesk.channels.rapidpro import RapidPro
from helpdesk.channels.turn import Turn
from helpdesk.channels.twilio import Twilio

PROVIDERS: dict[str, type[Provider]] = {
    "meta": Meta,
    "turn": Turn,
    "twilio": Twilio,
    "africastalking": AfricasTalking,
    "rapidpro": RapidPro,
}
