"""The product's settings, cut off from any real desk that the environment points to."""

import os
import tempfile

for name in list(os.environ):
    if name.startswith(("NURSEDESK_", "DATABASE_URL", "REDIS_URL", "EMAIL_URL")):
        del os.environ[name]
SCRATCH_FOLDER = tempfile.TemporaryDirectory(prefix="nursedesk-tests-")
os.environ["NURSEDESK_DATA_DIR"] = SCRATCH_FOLDER.name
if os.environ.get("TEST_DATABASE") == "postgres":
    # No server has this port. tests/support/services.py starts one and fills in its own.
    os.environ["DATABASE_URL"] = "postgres://nursedesk@127.0.0.1:1/postgres"

from helpdesk.config.settings import *  # noqa: E402, F403

if not os.environ.pop("DATABASE_URL", None):
    # In a file, not in memory, so that threads meet the same locks as in a real desk.
    DATABASES["default"]["TEST"] = {"NAME": f"{SCRATCH_FOLDER.name}/test.sqlite3"}  # noqa: F405
    # It need not outlast a power cut, and real desks, which tests also start, still sync.
    SQLITE["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"  # noqa: F405
CELERY_BROKER_URL = "memory://"
CELERY_BROKER_TRANSPORT = "memory"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True  # Spares each test client a scan of every static file.
