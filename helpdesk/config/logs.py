"""Keeps secrets out of the logs."""

import logging
import re

# Webhook addresses and password links work for whoever holds them.
SECRET_PATH = re.compile(r"(/hooks/|/accounts/welcome/|/accounts/password/set/)\S+")


def hide_secret_paths(text: str) -> str:
    return SECRET_PATH.sub(r"\1...", text)


class DiscreetFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return hide_secret_paths(super().format(record))
