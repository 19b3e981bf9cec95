"""Finding every link and form that the pages offer, as a browser would send them."""

import re
from html.parser import HTMLParser
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode, urljoin, urlsplit

from django.urls import resolve
from django.utils import timezone

from tests.security.walking import list_addresses, read, undone


class Submission(NamedTuple):
    method: str
    path: str
    fields: dict

    def send(self, client, **changes):
        encoded = urlencode(self.fields | changes)
        if self.method == "GET":
            return client.get(f"{self.path}?{encoded}")
        return client.post(self.path, encoded, "application/x-www-form-urlencoded")

    @property
    def kind(self):
        """Equal for two that differ only in an id."""
        match = resolve(self.path)
        return self.method, match.route, match.kwargs.get("name"), self.fields.get("csv")


class Page(HTMLParser):
    def __init__(self, address, html):
        super().__init__()
        self.address, self.submissions, self.tags = address, [], []
        self.fields, self.select = {}, None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        self.tags.append((tag, given))
        name, value = given.get("name"), given.get("value")
        if tag == "a" and "?" in given.get("href", ""):
            self.offer("GET", given["href"], {})
        elif tag == "form":
            self.fields = {}
            self.offer(given.get("method", "GET").upper(), given.get("action", ""), self.fields)
        elif tag == "option" and value and not self.fields.get(self.select):
            self.fields[self.select] = value
        elif tag == "select":
            self.select = name
        elif tag in ("input", "textarea", "button") and name and name != "csrfmiddlewaretoken":
            self.fields.setdefault(name, value or self.make_up(given.get("type")))
        if "formaction" in given:
            self.offer("POST", given["formaction"], self.fields)

    def offer(self, method, target, fields):
        address = urlsplit(urljoin(self.address, target))
        if method == "GET":
            fields.update(parse_qsl(address.query))
        if not address.netloc:
            self.submissions.append(Submission(method, address.path, fields))

    def make_up(self, kind):
        usual = {"date": str(timezone.localdate()), "number": "5", "hidden": "", "time": "08:00"}
        return usual.get(kind, "some words")


def open_pages(client, records):
    """Every page that needs no more than its address, and those that they link to with a query."""
    waiting = [Submission("GET", address, {}) for _, address in list_addresses(records)]
    seen = set()
    for link in waiting:
        with undone(client):
            response = link.send(client)
            body = read(response)
        is_html = response.get("Content-Type", "").startswith("text/html")
        page = Page(link.path, body if is_html else "")
        yield link, response, page
        for found in page.submissions:
            key = (found.kind, *sorted(found.fields))
            if found.method == "GET" and key not in seen:
                seen.add(key)
                waiting.append(found)


def list_fields(client, records):
    """Each field of each form and link, once, with a submission that holds it.

    Of numbered rows, such as `text_1` and `text_2`, one stands for all.
    """
    return {
        (submission.kind[:3], re.sub(r"_\d+$", "", name)): (submission, name)
        for _, _, page in open_pages(client, records)
        for submission in page.submissions
        for name in submission.fields
    }.values()
