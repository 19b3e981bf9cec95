from datetime import datetime

import pytest
from django.utils import timezone

from helpdesk.register.clinics import save_clinic


@pytest.fixture
def set_clock(monkeypatch):
    """Stops Django's clock at a moment, for models' defaults too."""

    def stop_at(moment):
        stopped = type("Stopped", (datetime,), {"now": lambda tz: moment.astimezone(tz)})
        monkeypatch.setattr(timezone, "datetime", stopped)

    return stop_at


@pytest.fixture
def clinics(desk):
    save_clinic(name="Tembisa", district="East", spellings=["Thembisa"], admin=None)
    save_clinic(name="Daveyton", district="East", admin=None)
    save_clinic(name="Soweto", district="West", admin=None)


@pytest.fixture
def call(client, supervisor):
    def get(**query):
        client.force_login(supervisor)
        return client.get("/api/v1/reports/monthly/", query)

    return get
