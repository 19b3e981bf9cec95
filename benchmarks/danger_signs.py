"""What the shipped danger signs catch in the starter messages, and what they cost.

Run with `python -m benchmarks.danger_signs`. The peer is the usual keyword rule: one regular
expression that looks for any word of any phrase, with no misspellings or denials.
"""

import csv
import random
import re
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from helpdesk.triage.signs import Context, SignMatch, SignMatcher, SignRule, shipped_signs
from helpdesk.triage.signs.packs import STARTER_FOLDER, default_codes

LONGEST_MESSAGE = 20_000
FLOORS = ("emergency", "urgent", "past or general", "no sign")


def read_messages() -> list[dict[str, str]]:
    return [
        row
        for code in default_codes()
        for file in sorted(STARTER_FOLDER.glob(f"languages/{code}/messages/*.csv"))
        for row in csv.DictReader(file.read_text(encoding="utf-8").splitlines())
        if row["urgency"]
    ]


def mean_milliseconds(find: Callable[[str], object], texts: Sequence[str]) -> float:
    started = time.process_time()
    for text in texts:
        find(text)
    return 1000 * (time.process_time() - started) / len(texts)


def find_floor(matches: Sequence[SignMatch], minimums: Mapping[str, str]) -> str:
    floors = (
        minimums[str(match.key)] if match.context is Context.PRESENT else "past or general"
        for match in matches
    )
    return min(floors, key=FLOORS.index, default="no sign")


def main() -> None:
    rules = [SignRule(sign.slug, sign.phrases, sign.exceptions) for sign in shipped_signs()]
    lines = [line for rule in rules for each in rule.phrases.values() for line in each]
    words = sorted(set(re.findall(r"\w+", " ".join(lines))))
    keywords = re.compile(rf"\b(?:{'|'.join(words)})\b", re.IGNORECASE)
    matcher, messages = SignMatcher(rules), read_messages()
    print(f"{len(rules)} signs, {len(lines)} phrases")

    texts = [row["text"] for row in messages]
    ours, peer = mean_milliseconds(matcher.find, texts), mean_milliseconds(keywords.findall, texts)
    print(f"A message: {ours:.2f} ms, {ours / peer:.2f} times the keyword rule's {peer:.2f} ms")
    hostile = " no ".join(random.Random(0).choices(words, k=LONGEST_MESSAGE))[:LONGEST_MESSAGE]
    slowest = mean_milliseconds(matcher.find, [hostile])
    print(f"{LONGEST_MESSAGE} characters of denied phrase words: {slowest:.0f} ms")

    minimums = {sign.slug: sign.minimum_urgency for sign in shipped_signs()}
    for urgency in ("emergency", "urgent", "routine"):
        chosen = [row["text"] for row in messages if row["urgency"] == urgency]
        floors = Counter(find_floor(matcher.find(text), minimums) for text in chosen)
        shares = ", ".join(f"{floor} {floors[floor] / len(chosen):.1%}" for floor in FLOORS)
        print(f"{len(chosen)} {urgency}: {shares}")


if __name__ == "__main__":
    main()
