"""One simulated cluster of diarrhoea and vomiting, so that early warning has an alert to show."""

import random
from datetime import datetime, time, timedelta

from django.utils import timezone

from helpdesk.accounts.models import Role, User
from helpdesk.inbox.intake import Incoming
from helpdesk.insights.demo.history import deal_with
from helpdesk.insights.surveillance.alerts import acknowledge_alert, open_alerts
from helpdesk.insights.surveillance.watching import count_older_days, keep_watch

PLACE = "Mamelodi"
MOTHERS_BY_DAYS_AGO = {4: 3, 3: 11, 2: 18, 1: 24}
MESSAGES = (
    ("en", "my baby has diarrhoea since last night, four nappies already"),
    ("en", "Me and both kids have a running stomach, the tap water was brown"),
    ("en", "baby is vomiting and her poo is just water"),
    ("en", "stomach cramps and diarrhoea since yesterday what can i drink"),
    ("en", "Sister he has watery stools and vomits after feeding"),
    ("en", "the whole house has diarrhea, is it safe to breastfeed"),
    ("af", "My baba het diarree en gooi op sedert gister"),
    ("zu", "Ingane yami inohudo futhi iyaphalaza"),
    ("tn", "Ngwana wa me o na le letshololo e bile o a tlhatsa"),
)


def simulate_cluster() -> None:
    chance, arrivals = random.Random(0), []
    for ago, mothers in MOTHERS_BY_DAYS_AGO.items():
        day = timezone.localdate() - timedelta(days=ago)
        morning = timezone.make_aware(datetime.combine(day, time(5)))
        for number in range(mothers):
            language, text = chance.choice(MESSAGES)
            incoming = Incoming(
                sender=f"+27004{ago}{number:05}",  # No real number starts this way.
                text=text,
                language=language,
                place=PLACE,
                sent_at=morning + timedelta(hours=chance.uniform(0, 16)),
            )
            arrivals.append((incoming, {"urgency": "urgent", "topic": "baby-health"}))
    deal_with(arrivals, chance)


def raise_cluster_alert() -> None:
    """Random history sometimes raises a false alert too, which the simulated admin has seen to."""
    count_older_days()
    keep_watch()
    if admin := User.objects.filter(role=Role.ADMIN).first():
        for alert in open_alerts().exclude(syndrome__slug="gastrointestinal"):
            note = "Read the messages and found no link between them. (Simulated.)"
            acknowledge_alert(alert_id=alert.pk, note=note, admin=admin)
