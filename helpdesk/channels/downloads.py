"""Fetching a file from an address that came in a message, and so cannot be trusted."""

import ipaddress
import socket
from collections.abc import Collection, Mapping

import httpx

from helpdesk.channels import wire

LARGEST_FILE = 25 * 2**20
MOST_REDIRECTS = 3
SECONDS_TO_FETCH = 120


class DownloadFailed(Exception):
    """The message is for the nurse."""

    def __init__(self, message: str, *, may_pass: bool = False) -> None:
        super().__init__(message)
        self.may_pass = may_pass


def download(
    url: str, *, own: str, credentials: Mapping[str, str], also_trusted: Collection[str] = ()
) -> wire.Response:
    """Credentials go only to `own` and `also_trusted`, and never across a redirect.

    Only `own`, the server that an admin chose, may have a private address.
    """
    try:
        target, home = httpx.URL(url), _origin(own)
        is_trusted = _origin(target) in {home, *map(_origin, also_trusted)}
        headers = credentials if is_trusted else {}
        for _ in range(MOST_REDIRECTS + 1):
            request = httpx.Request("GET", target, headers=headers)
            if not own or _origin(target) != home:
                _pin_to_public_address(request)
            response = wire.call(request, largest=LARGEST_FILE, seconds=SECONDS_TO_FETCH)
            if not httpx.codes.is_redirect(response.status):
                return _checked(response)
            target, headers = target.join(response.headers.get("Location", "")), {}
    except wire.TooLarge:
        raise DownloadFailed(f"It is larger than {LARGEST_FILE // 2**20} MB.") from None
    except (httpx.InvalidURL, ValueError, OverflowError):
        raise DownloadFailed("Its address makes no sense.") from None
    except (httpx.TransportError, OSError):
        raise DownloadFailed("The provider could not be reached.", may_pass=True) from None
    raise DownloadFailed("The provider redirected too many times.")


def _origin(url: httpx.URL | str) -> tuple[str, str, int | None]:
    parsed = httpx.URL(url)
    return parsed.scheme, parsed.host, parsed.port


def _pin_to_public_address(request: httpx.Request) -> None:
    """Connect to the address that was checked: a second look-up could give another."""
    if request.url.scheme not in ("http", "https") or not request.url.host:
        raise DownloadFailed("Its address is not a web address.")
    host = request.url.raw_host.decode()
    found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    addresses = [ipaddress.ip_address(each[4][0]) for each in found]
    if not all(map(is_public, addresses)):
        raise DownloadFailed("It is on a private network, which the desk does not fetch from.")
    request.url = request.url.copy_with(host=str(min(addresses, key=lambda each: each.version)))
    request.extensions = {"sni_hostname": host}


def is_public(address: ipaddress.IPv4Address | ipaddress.IPv6Address) -> bool:
    # The reserved IPv6 ranges include those that wrap an IPv4 address.
    return address.is_global and not (address.is_multicast or address.is_reserved)


def _checked(response: wire.Response) -> wire.Response:
    if response.is_success:
        return response
    may_pass = response.status >= 500 or response.status in (401, 403, 408, 429)
    raise DownloadFailed(f"The provider answered HTTP {response.status}.", may_pass=may_pass)
