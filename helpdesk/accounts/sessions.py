"""Django's database sessions, with the look-up that every page and poll makes compiled once."""

from django.contrib.sessions.backends import db
from django.contrib.sessions.models import Session
from django.utils import timezone

from helpdesk.prepared import PreparedFilter

_find_sessions = PreparedFilter(Session.objects.all(), "pk__in")


# The class's name salts each session's signature, so another name would sign everyone out.
class SessionStore(db.SessionStore):
    def load(self) -> dict[str, object]:
        session = _find_sessions.first(self.session_key)
        if session is None or session.expire_date <= timezone.now():
            return super().load()  # Which also forgets the key.
        return self.decode(session.session_data)
