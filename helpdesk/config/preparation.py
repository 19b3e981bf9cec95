"""Gets a desk ready for use: its tables, what ships with it, its model and its secret key."""

import gc
import sys

from django.conf import settings
from django.core.management import CommandError, call_command
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.urls import reverse
from django.utils.crypto import salted_hmac
from django.utils.module_loading import import_string

from helpdesk.accounts import audit
from helpdesk.accounts.models import AuditEntry
from helpdesk.config import locks
from helpdesk.config.copying import raise_last_ids, read_last_ids
from helpdesk.config.environment import save_secret_key
from helpdesk.inbox.country import follow_country
from helpdesk.inbox.kept_flags import count_kept_flags
from helpdesk.inbox.models import Channel, Desk
from helpdesk.triage.starter.upgrading import is_starter_outdated, upgrade_starter

POSTGRES_LOCK_ID = int.from_bytes(b"nurse")
KEY_ACCEPTED = "accept new secret key"
KEY_ADVICE = """\
Put the old key back in {file}, or in NURSEDESK_SECRET_KEY.
Every backup is a zip that holds it, as the file secret_key.
If it is gone for good, run `nursedesk acceptkey`. Each channel's settings must then be entered
again, and erased mothers' opt-outs and safety flags can no longer be recognised."""


def prepare_database(*, upgrade: bool = False) -> None:
    """Prepare an empty database, and do nothing to one that is ready.

    An older embedded database is always upgraded. An older PostgreSQL one may be serving other
    hosts, so it is upgraded only with `upgrade`.
    """
    may_upgrade = upgrade or connection.vendor == "sqlite"
    with locks.hold(locks.PREPARING):
        if _is_behind() or not Desk.objects.exists():
            _install(may_upgrade=may_upgrade)
        follow_country()
        if may_upgrade and is_starter_outdated():
            print("Updating the starter messages and danger signs...", file=sys.stderr)
            upgrade_starter()
            # Commands such as `triage` run with no worker. If this is cut short, one finishes it.
            import_string("helpdesk.inbox.rescoring.retrainer").catch_up()


def warm_up() -> None:
    """Load the pages, models and danger signs, so that the first mother does not wait for them."""
    reverse("queue")
    # A collection stops every request, so each is kept short: it skips the code, and comes sooner.
    gc.freeze()
    gc.set_threshold(5_000)
    assessor = import_string("helpdesk.triage.model_cache.current_assessor")()
    import_string("helpdesk.triage.prediction.predict")(["hello sister"], assessor)


def check_secret_key() -> None:
    advice = KEY_ADVICE.format(file=settings.SECRET_KEY_FILE)
    if _is_key_missing():
        raise CommandError(f"This desk's secret key is missing.\n{advice}")
    if (
        _key_opens_nothing()
        and not AuditEntry.objects.filter(action=KEY_ACCEPTED, detail=_key_fingerprint()).exists()
    ):
        raise CommandError(f"This is not the secret key that the desk was using.\n{advice}")


def accept_secret_key() -> None:
    """Deletes nothing, so the old key still works if it is found."""
    if _is_key_missing():
        settings.SECRET_KEY_FILE.unlink(missing_ok=True)
        save_secret_key(settings.SECRET_KEY_FILE, settings.SECRET_KEY)
    audit.record(actor=None, action=KEY_ACCEPTED, detail=_key_fingerprint())


def _is_behind() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def _install(*, may_upgrade: bool) -> None:
    """One transaction, so a kill leaves no half-made desk."""
    with connection.constraint_checks_disabled(), transaction.atomic():
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_xact_lock(%s)", [POSTGRES_LOCK_ID])
        if _is_behind():  # Another host may have finished while this one waited.
            _migrate(may_upgrade=may_upgrade)
        # It brings in numpy and the classifier, which many commands have no use for.
        import_string("helpdesk.inbox.installation.install_defaults")()


def _migrate(*, may_upgrade: bool) -> None:
    is_new = not MigrationExecutor(connection).loader.applied_migrations
    if not (is_new or may_upgrade):
        raise CommandError("The database is from an older version. Run: nursedesk migrate")
    print("Preparing a new desk..." if is_new else "Upgrading the database...", file=sys.stderr)
    last_ids = {} if is_new else read_last_ids()
    call_command("migrate", verbosity=0, interactive=False)
    raise_last_ids(last_ids)  # SQLite forgets the ids of deleted rows when it remakes a table.


def _is_key_missing() -> bool:
    file = settings.SECRET_KEY_FILE
    return not (settings.GIVEN_SECRET_KEY or (file.exists() and file.read_text().strip()))


def _key_opens_nothing() -> bool:
    """Whether the desk holds things that need a key, and this key opens none of them."""
    channels, flags = Channel.objects.exclude(encrypted_settings=""), count_kept_flags()
    if any(channel.settings for channel in channels) or flags.kept > flags.unreadable:
        return False
    return bool(channels or flags.kept)


def _key_fingerprint() -> str:
    return "Key " + salted_hmac("nursedesk.key", "", algorithm="sha256").hexdigest()[:12]
