from typing import Any

from django.db import transaction

from helpdesk.accounts import audit
from helpdesk.accounts.models import User
from helpdesk.inbox.models import Desk


@transaction.atomic
def change_desk(*, admin: User, **values: Any) -> None:
    Desk.change(**values)
    audit.record(actor=admin, action="change desk settings", detail=", ".join(values))
