import io
import re
from datetime import datetime

import pytest
from django.utils import timezone
from python_calamine import CalamineWorkbook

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


@pytest.fixture
def fetch(client, supervisor):
    def get(**query):
        client.force_login(supervisor)
        return client.get("/reports/month/", {"month": "2025-02", **query})

    return get


def read_workbook(response):
    book = CalamineWorkbook.from_filelike(io.BytesIO(response.content))
    return {
        name: book.get_sheet_by_name(name, load_merged_cells=False).to_python()
        for name in book.sheet_names
    }


def read_page(response):
    rows = re.findall(r'<th scope="row">(.*?)</th>\s*<td>(.*?)</td>', response.text)
    return [(name, int(figure) if figure.isdigit() else figure) for name, figure in rows]
