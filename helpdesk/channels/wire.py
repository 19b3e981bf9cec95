"""Calling another server, within limits of time and size."""

import time
from contextlib import closing, suppress
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any, NamedTuple

import httpx

from helpdesk.channels.inbound import UnreadableCall
from helpdesk.channels.reading import read_json

TIMEOUT = httpx.Timeout(15, connect=5)
LARGEST_ANSWER = 2**20
LONGEST_PAUSE = 24 * 60 * 60
NEVER_LEFT = (httpx.ConnectError, httpx.ConnectTimeout)

# Loading the certificate authorities takes longer than most calls.
_tls = cache(httpx.create_ssl_context)


class TooLarge(Exception):
    pass


class Response(NamedTuple):
    status: int
    headers: httpx.Headers
    body: bytes

    @property
    def is_success(self) -> bool:
        return httpx.codes.is_success(self.status)

    def json(self) -> dict[str, Any]:
        try:
            return read_json(self.body)
        except UnreadableCall:
            return {}

    def retry_after(self) -> float | None:
        """In seconds, whether the provider gave seconds, a date or the end of its rate window."""
        given, seconds = self.headers.get("Retry-After", ""), None
        with suppress(ValueError, KeyError):
            if given.replace(".", "", 1).isdecimal():
                seconds = float(given)
            elif given:
                seconds = parsedate_to_datetime(given).timestamp() - time.time()
            elif self.status == httpx.codes.TOO_MANY_REQUESTS:
                seconds = float(self.headers["X-Ratelimit-Reset"]) - time.time()
        return min(seconds, LONGEST_PAUSE) if seconds and seconds > 0 else None


def call(request: httpx.Request, *, largest: int = LARGEST_ANSWER, seconds: float = 20) -> Response:
    """One request on a connection of its own, so a failure to connect means that nothing left.

    It follows no redirect, and unpacks nothing, since a small body can unpack into a huge one.
    """
    request.headers.update({"Accept-Encoding": "identity", "User-Agent": "Nursedesk"})
    request.extensions = {**request.extensions, "timeout": TIMEOUT.as_dict()}
    deadline, body = time.monotonic() + seconds, bytearray()
    with (
        httpx.HTTPTransport(verify=_tls()) as transport,
        closing(transport.handle_request(request)) as response,
    ):
        for chunk in response.iter_raw():
            body += chunk
            if len(body) > largest:
                raise TooLarge
            if time.monotonic() > deadline:
                raise httpx.ReadTimeout("The answer came too slowly.")
        return Response(response.status_code, response.headers, bytes(body))
