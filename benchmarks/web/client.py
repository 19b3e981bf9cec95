"""A light HTTP client, since it shares the processors with the servers that it times."""

import gzip
import hmac
import http.client
import json
import secrets
import statistics
import time
from base64 import b64encode
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import urlencode

CSRF_TOKEN = "b" * 32
WEBHOOK_SECRET = secrets.token_hex(16)


class NotFoundError(RuntimeError):
    pass


class Answer(NamedTuple):
    milliseconds: float
    sent: bytes
    is_compressed: bool

    @property
    def text(self) -> str:
        return (gzip.decompress(self.sent) if self.is_compressed else self.sent).decode()

    def json(self) -> Any:
        return json.loads(self.text)


@dataclass(frozen=True)
class Client:
    port: int
    token: str
    session: str

    def page(self, path: str, form: dict[str, object] | None = None, **headers: str) -> Answer:
        headers["Cookie"] = f"sessionid={self.session}; csrftoken={CSRF_TOKEN}"
        if form is None:
            return self._ask("GET", path, None, headers)
        headers |= {"Content-Type": "application/x-www-form-urlencoded", "X-CSRFToken": CSRF_TOKEN}
        return self._ask("POST", path, urlencode(form), headers)

    def call(self, path: str, body: object = None, method: str = "POST") -> Answer:
        headers = {"Authorization": f"Token {self.token}", "Content-Type": "application/json"}
        if body is None:
            return self._ask("GET", path, None, headers)
        return self._ask(method, path, json.dumps(body), headers)

    def webhook(self, path: str, content: object) -> Answer:
        body = json.dumps(content)
        return self._ask("POST", path, body, sign_as_turn(body.encode()))

    def _ask(self, method: str, path: str, body: str | None, headers: dict[str, str]) -> Answer:
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        started = time.perf_counter()
        connection.request(method, path, body, {"Accept-Encoding": "gzip", **headers})
        response = connection.getresponse()
        sent = response.read()
        milliseconds = (time.perf_counter() - started) * 1000
        connection.close()
        is_sign_in = "login" in response.getheader("Location", "")
        if response.status >= 400 or is_sign_in:
            error = NotFoundError if response.status == 404 else RuntimeError
            raise error(f"{method} {path} gave {response.status}")
        return Answer(milliseconds, sent, response.getheader("Content-Encoding") == "gzip")


def sign_as_turn(body: bytes) -> dict[str, str]:
    signature = b64encode(hmac.digest(WEBHOOK_SECRET.encode(), body, "sha256")).decode()
    return {"Content-Type": "application/json", "X-Turn-Hook-Signature": signature}


def turn_message(external_id: str, number: str, text: str) -> dict[str, object]:
    return {
        "id": external_id,
        "from": number,
        "from_bsuid": f"ZA.{number}",
        "timestamp": str(int(time.time())),
        "type": "text",
        "text": {"body": text},
    }


def medians(*requests: Callable[[], Answer], rounds: int, pause: float = 0) -> list[float]:
    """Taken in turn, so that a busy moment falls on all of them alike."""
    times = []
    for _ in range(rounds):
        time.sleep(pause)
        times.append([request().milliseconds for request in requests])
    return [statistics.median(column) for column in zip(*times, strict=True)]


def per_second(send: Callable[[Any], Answer], bodies: Sequence[Any], connections: int) -> float:
    started = time.perf_counter()
    with ThreadPoolExecutor(connections) as pool:
        list(pool.map(send, bodies))
    return len(bodies) / (time.perf_counter() - started)


def percentile_95(values: Iterable[float]) -> float:
    return statistics.quantiles(values, n=20, method="inclusive")[-1]
