"""A whole desk on one machine: the web server in this process, the workers in two children."""

import ipaddress
import logging
import signal
import socket
import threading
import time
from collections.abc import Callable

from django.conf import settings
from django.core.management import CommandError
from django.core.wsgi import get_wsgi_application
from django.db import connection
from django.utils import timezone
from waitress.server import create_server

from helpdesk.config import locks
from helpdesk.config.preparation import warm_up
from helpdesk.config.workers import ChildWorker
from helpdesk.inbox.models import Desk

logger = logging.getLogger(__name__)


def open_port(*, host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise CommandError(
            f"Cannot listen on {host}, port {port}: {str(error).partition(' (while')[0]}. "
            "Choose another port with --port (or PORT= for make)."
        ) from None


def find_address(listener: socket.socket) -> str:
    """Where a browser reaches the desk."""
    host, port = listener.getsockname()[:2]
    if ipaddress.ip_address(host).is_unspecified:
        host = "localhost"
    return settings.PUBLIC_URL or f"http://{f'[{host}]' if ':' in host else host}:{port}"


def serve_until_stopped(*, listener: socket.socket, announce: Callable[[], None]) -> None:
    _admit_other_machines(listener)
    server = create_server(
        get_wsgi_application(),
        sockets=[listener],
        threads=16,
        connection_limit=500,
        asyncore_use_poll=True,
        max_request_body_size=settings.MAX_UPLOAD_SIZE,
        clear_untrusted_proxy_headers=not settings.BEHIND_TLS,
        ident="Nursedesk",
    )
    stop = threading.Event()
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, lambda *_: stop.set())
    Desk.change(worker_seen_at=timezone.now())  # A worker that is starting is not yet "down".
    workers = [ChildWorker("learning", "--beat"), ChildWorker("outside")]
    try:
        threading.Thread(target=server.run, name="web", daemon=True).start()
        announce()
        warm_up()
        connection.close()
        while not stop.is_set() and not locks.is_held(locks.RESTORING):
            time.sleep(0.2)
            for worker in workers:
                worker.restart_if_dead()
    finally:
        server.task_dispatcher.shutdown()  # Requests under way get five seconds to finish.
        for worker in workers:
            worker.stop()
    if not stop.is_set():
        logger.info("A backup is being restored. Starting again when it is in place.")
        raise locks.SteppedAside


def _admit_other_machines(listener: socket.socket) -> None:
    if ipaddress.ip_address(listener.getsockname()[0]).is_loopback or settings.BEHIND_TLS:
        return
    logger.warning("Other machines can connect, and without TLS. See docs/operating.md.")
    if not settings.PUBLIC_URL:
        settings.ALLOWED_HOSTS.append("*")  # Nobody has said what this machine is called.
