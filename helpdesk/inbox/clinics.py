"""Which clinic and district a place belongs to, and placing a mother's recent messages.

Mothers and messages keep their place as it was typed or sent, and it is matched to a clinic only
when something is counted. So intake looks nothing up, and merging clinics rewrites no message.
"""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from datetime import timedelta
from functools import lru_cache

from django.db.models import F, OuterRef, Q, Subquery
from django.utils import timezone

from helpdesk.inbox.models import Clinic, Contact, Conversation, Message, Spelling, Wait
from helpdesk.prepared import PreparedFilter

RECENT = timedelta(days=30)

_find_clinics = PreparedFilter(Clinic.objects.all(), "spellings__key__in")


@lru_cache(maxsize=20_000)
def place_key(name: str) -> str:
    """Equal for one place typed with different capitals, spacing or apostrophes."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("’", "'").split())


class Directory:
    """The list of clinics, read in one query."""

    def __init__(self) -> None:
        rows = list(Spelling.objects.values_list("key", "clinic__name", "clinic__district"))
        self._names = {key: name for key, name, _ in rows}
        # A place that is only a district's name is in that district.
        self._districts = {place_key(district): district for *_, district in rows if district}
        self._districts |= {key: district for key, _, district in rows if district}

    @property
    def districts(self) -> list[str]:
        return sorted(set(self._districts.values()), key=place_key)

    def clinic_of(self, place: str) -> str:
        """Its clinic's name, or nothing if it is not in the list."""
        return self._names.get(place_key(place), "")

    def name_of(self, place: str) -> str:
        """Its clinic's name, or the place as it is if it is not in the list."""
        return self._names.get(place_key(place), place)

    def key_of(self, place: str) -> str:
        """Equal for all the spellings of one clinic."""
        return place_key(self.name_of(place))

    def district_of(self, place: str) -> str:
        return self._districts.get(place_key(place), "")

    def name_places(self, typed: Counter[str]) -> dict[str, str]:
        """What to call each typed place: its clinic's name, or else its commonest spelling."""
        names: dict[str, str] = {}
        return {
            place: names.setdefault(self.key_of(place), self.name_of(place))
            for place, _ in typed.most_common()
        }

    def group_places(self, typed: Counter[str], *, by: str) -> dict[str, str]:
        """What each typed place counts under, `by` clinic or district. Empty if not known."""
        if by == "district":
            return {place: self.district_of(place) for place in typed}
        return self.name_places(typed)

    def add_up(self, typed: Counter[str], *, by: str) -> Counter[str]:
        """Counts by typed place, as counts by clinic or by district."""
        return join_spellings(typed, self.group_places(typed, by=by))

    def keys_in(self, name: str) -> set[str]:
        """The key of every spelling that counts under a clinic, a place or a `district_title`."""
        wanted = self.key_of(name)
        titles = [(key, district_title(district)) for key, district in self._districts.items()]
        titles += self._names.items()
        return {wanted, *(key for key, title in titles if place_key(title) == wanted)}


def join_spellings(typed: Counter[str], names: dict[str, str]) -> Counter[str]:
    joined: Counter[str] = Counter()
    for place, count in typed.items():
        joined[names[place]] += count
    return joined


def district_title(district: str) -> str:
    """Tells a district from a clinic of the same name, where either may be shown."""
    return district and f"{district} (district)"


def find_clinic(place: str) -> Clinic | None:
    return _find_clinics.first(place_key(place)) if place else None


def describe_place(place: str) -> str:
    """Such as "Tembisa Clinic, Ekurhuleni", for any of that clinic's spellings."""
    clinic = find_clinic(place)
    return ", ".join(filter(None, (clinic.name, clinic.district))) if clinic else place


def place_recent_messages(conversations: Iterable[Conversation]) -> None:
    """Call once these mothers' places are saved. A message that named its own place keeps it.

    A finished wait moves with its messages.
    """
    recent = Message.objects.filter(
        Q(place="") | Q(is_place_assumed=True),
        conversation__in=conversations,
        written_at__gte=timezone.now() - RECENT,
    )
    mother = Contact.objects.filter(conversation=OuterRef("conversation"))
    place = Subquery(mother.values("place"))
    waits = Wait.objects.filter(pk__in=recent.values("wait")).exclude(place=place)
    waits.update(place=place, moves=F("moves") + 1)
    recent.update(place=place, is_place_assumed=True)
