"""How the database would run the queries that some work makes."""

import re

from django.db import connection
from django.test.utils import CaptureQueriesContext


def plan_queries(work):
    """Each step of each plan. On tiny tables, PostgreSQL must be told to use its indexes."""
    with CaptureQueriesContext(connection) as queries:
        work()
    statements = [each["sql"] for each in queries if each["sql"].startswith(("SELECT", "UPDATE"))]
    steps = []
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SET LOCAL enable_seqscan = off")
        for statement in statements:
            cursor.execute(f"{connection.ops.explain_query_prefix()} {statement}")
            steps += [row[-1] for row in cursor.fetchall()]
    return steps


def scanned_tables(steps):
    scanned = re.findall(r"Seq Scan on (\w+)|^SCAN (\w+)$", "\n".join(steps), re.MULTILINE)
    return {"".join(names) for names in scanned}
