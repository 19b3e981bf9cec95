"""Scoring saved answers for a message: by their own words, and by the messages they were sent to.

Both are TF-IDF cosine similarity. Only the query carries the IDF, so a text can be added to the
index without reweighing the others. With meaning on, the same two comparisons are also made between
stored vectors, and added.
"""

import math
import re
import threading
import time
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from functools import cache
from itertools import chain
from typing import Any
from uuid import UUID

import numpy as np
from django.db.models import Case, OuterRef, Subquery, Value, When
from django.db.models.functions import Coalesce, Left
from numpy.typing import NDArray

from classifier import Whitener
from helpdesk.inbox.models import AnswerVector, Message, Reply, SavedAnswer
from helpdesk.inbox.vectors import answer_vectors, message_vectors
from helpdesk.triage.model_cache import current_assessor
from helpdesk.triage.models import STARTER, Scheme, TriageState
from helpdesk.triage.signs.words import fold, list_words

LONGEST_TEXT = 600
TITLE_WEIGHT = 1.5
MOST_MESSAGES = 3_000
NEIGHBOURS = 100

USES_COUNTED = 5
"""Use is judged by the mean of an answer's closest few messages. So one use counts for a part,
and a thousand uses count for no more than a few."""
USE_WEIGHT = 2.0

MEANING_WEIGHT = 0.8
"""Of a similarity in meaning, where one in words weighs 1."""

REBUILD_SECONDS = 900

# A library is too small for its own counts to show that these say nothing about the subject.
STOP_WORDS = frozenset(
    list_words(
        "a about after all also am an and any are as at be because been but by can cant could did "
        "do does dont for from get got had has have he hello her hi him his how i if im in is it "
        "its just know like may me must my need no not now of on or our please pls she should so "
        "some still that the their them then there they this to u us very want was we were what "
        "when where which who why will with would you your"
    )
)
PLACEHOLDER = re.compile(r"\{\{([^{}]*)\}\}")

# Each reply that used a saved answer: the untranslated answer's id, the question and its id.
ANSWERED = (
    Reply.objects.filter(saved_answer__isnull=False)
    .order_by("-id")
    .values_list(
        Coalesce("saved_answer__translation_of", "saved_answer"),
        Subquery(
            Message.objects.filter(pk=OuterRef("question_id")).values(
                start=Left("text", LONGEST_TEXT)
            )
        ),
        "question_id",
    )
)
# One query tells whether there has been an erasure, an edit of any answer, or another use.
STAMPS = TriageState.objects.values_list(
    "rules_stamp",
    Subquery(SavedAnswer.objects.order_by("-saved_at").values("saved_at")[:1]),
    Subquery(Reply.objects.filter(saved_answer__isnull=False).order_by("-id").values("id")[:1]),
    Case(When(has_meaning=True, then="encoder"), default=Value("")),
    Subquery(AnswerVector.objects.order_by("-made_at").values("made_at")[:1]),
)

Similar = list[tuple[int, float]]


class Texts:
    """An inverted index of texts, each of which stands for one answer."""

    def __init__(self, split_word: Callable[[str], list[str]]) -> None:
        self.split_word = split_word
        self.answer_ids: list[int] = []
        self.lengths = array("d")
        self.holders: defaultdict[str, array[int]] = defaultdict(lambda: array("i"))
        self.title_holders: defaultdict[str, array[int]] = defaultdict(lambda: array("i"))

    def extend(self, texts: Iterable[tuple[int, str, str]]) -> None:
        """Add each answer id, title and text."""
        split_word = cache(self.split_word)  # For this call only, so it outlives no erasure.
        for answer_id, title, text in texts:
            index, in_title = len(self.answer_ids), _terms(title, split_word)
            terms = _terms(text, split_word) | in_title
            for term in terms:
                self.holders[term].append(index)
            for term in in_title:
                self.title_holders[term].append(index)
            self.lengths.append(math.sqrt(len(terms) + len(in_title) * (TITLE_WEIGHT**2 - 1)) or 1)
            self.answer_ids.append(answer_id)

    def closest(self, texts: Mapping[str, float]) -> Similar:
        """The answer and similarity of those most like the weighted texts, best first."""
        weights: dict[str, float] = {}
        for text in sorted(texts, key=texts.__getitem__):  # A term takes its highest weight.
            weights |= dict.fromkeys(_terms(text, self.split_word), texts[text])
        count = len(self.answer_ids)
        query = {
            term: weight * math.log1p((count + 1) / (len(self.holders.get(term, ())) + 1))
            for term, weight in weights.items()
        }
        similarity = _add_up(query, self.holders, count)
        similarity += (TITLE_WEIGHT - 1) * _add_up(query, self.title_holders, count)
        similarity /= np.array(self.lengths) * (math.hypot(*query.values()) or 1)
        return _best_first(self.answer_ids, similarity)


class Meanings:
    """The vectors of texts, each of which stands for one answer."""

    def __init__(self, whitener: Whitener | None = None) -> None:
        self.whitener = whitener
        self.answer_ids: list[int] = []
        self.numbers = array("f")

    def extend(self, vectors: Iterable[tuple[int, bytes | None]]) -> None:
        """Add each answer id and vector, if there is one."""
        known = [(answer_id, vector) for answer_id, vector in vectors if vector]
        if known and self.whitener:
            self.numbers.frombytes(self.whitener.apply([vector for _, vector in known]).tobytes())
            self.answer_ids += [answer_id for answer_id, _ in known]

    def closest(self, vectors: list[bytes]) -> Similar:
        """The answer and similarity of those most like any of the vectors, best first."""
        if not (vectors and self.answer_ids and self.whitener):
            return []
        table = np.frombuffer(self.numbers, np.float32).reshape(len(self.answer_ids), -1)
        return _best_first(self.answer_ids, (table @ self.whitener.apply(vectors).T).max(axis=1))


class AnswerIndex:
    """One per process. It only ever gives out answer ids, never another mother's words."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._rules_stamp: UUID | None = None
        self._library_stamp: tuple[datetime | None, datetime | None, str] | None = None
        self._library, self._library_meanings, self._encoder = Texts(_all_runs), Meanings(), ""
        self._forget_messages()

    def score(
        self,
        *,
        wording: Mapping[str, float],
        text: str,
        find_vectors: Callable[[str], list[bytes | None]] | None = None,
    ) -> dict[int, float]:
        """Scores by the id of the untranslated answer.

        `wording` is weighted texts to compare with each answer's title and text. `text` is
        compared with the messages that each answer has been sent to. `find_vectors` is given
        the encoder, if meaning is on, and its vectors are compared with both.
        """
        with self._lock:
            self._refresh()
            scores = _score(self._library.closest(wording), self._messages.closest({text: 1}))
            if self._encoder and find_vectors:
                vectors = list(filter(None, find_vectors(self._encoder)))
                library = self._library_meanings.closest(vectors)
                for pk, score in _score(library, self._message_meanings.closest(vectors)).items():
                    scores[pk] = scores.get(pk, 0) + MEANING_WEIGHT * score
        return scores

    def drop_outdated(self) -> None:
        """Forget the messages if there has been an erasure, which changes the stamp."""
        with self._lock:
            if STAMPS.get()[0] != self._rules_stamp:
                self._forget_messages()

    def _forget_messages(self) -> None:
        self._messages, self._last_reply_id, self._begun_at = Texts(_ends), 0, time.monotonic()
        self._message_meanings = Meanings(self._library_meanings.whitener)

    def _refresh(self) -> None:
        rules_stamp, saved_at, last_reply_id, encoder, encoded_at = STAMPS.get()
        is_full = len(self._messages.answer_ids) > 2 * MOST_MESSAGES
        is_old = time.monotonic() - self._begun_at > REBUILD_SECONDS
        is_edited = (saved_at, encoded_at, encoder) != self._library_stamp
        if is_edited or (encoder and is_old):  # The whitener follows the examples, in time.
            self._library, self._library_meanings = _index_library(encoder)
            self._library_stamp, self._encoder = (saved_at, encoded_at, encoder), encoder
        if is_full or is_old or is_edited or rules_stamp != self._rules_stamp:
            self._forget_messages()
            self._rules_stamp = rules_stamp
        if (last_reply_id or 0) > self._last_reply_id:
            newest = ANSWERED.filter(id__gt=self._last_reply_id, id__lte=last_reply_id)
            rows = list(newest[:MOST_MESSAGES])[::-1]
            self._messages.extend((answer_id, "", text or "") for answer_id, text, _ in rows)
            vectors = message_vectors([question_id or 0 for *_, question_id in rows], encoder)
            self._message_meanings.extend(zip((row[0] for row in rows), vectors, strict=True))
            self._last_reply_id = last_reply_id


def _index_library(encoder: str) -> tuple[Texts, Meanings]:
    library, answers = Texts(_all_runs), SavedAnswer.objects.filter(is_active=True)
    rows = answers.values_list(Coalesce("translation_of", "id"), "title", "text", "id")
    library.extend((pk, title, PLACEHOLDER.sub("", text)) for pk, title, text, _ in rows)
    meanings, vectors = Meanings(_make_whitener(encoder)), answer_vectors(encoder)
    meanings.extend((pk, vectors.get(own_pk)) for pk, _, _, own_pk in rows)
    return library, meanings


def _make_whitener(encoder: str) -> Whitener | None:
    """From the starter messages, or the desk's own examples once those are withdrawn."""
    if not encoder or (assessor := current_assessor()).encoder != encoder:
        return None
    with assessor.lock:
        models = filter(None, map(assessor.models.get, (STARTER, Scheme.URGENCY)))
        return next((Whitener(model.vectors) for model in models if model.vector_size), None)


def _score(library: Similar, messages: Similar) -> dict[int, float]:
    scores: dict[int, float] = {}
    for answer_id, similarity in library:
        scores.setdefault(answer_id, similarity)  # That of its closest translation.
    uses: Counter[int] = Counter()
    for answer_id, similarity in messages:
        uses[answer_id] += 1
        if uses[answer_id] <= USES_COUNTED:
            # Squared, or a faint likeness would favour whichever answers have been used.
            gain = USE_WEIGHT * similarity**2 / USES_COUNTED
            scores[answer_id] = scores.get(answer_id, 0) + gain
    return scores


def _best_first(answer_ids: list[int], similarity: NDArray[np.floating[Any]]) -> Similar:
    found = np.flatnonzero(similarity > 0)
    best = found[np.argsort(-similarity[found], kind="stable")[:NEIGHBOURS]].tolist()
    return list(zip([answer_ids[i] for i in best], similarity[best].tolist(), strict=True))


def _add_up(
    query: Mapping[str, float], holders: Mapping[str, "array[int]"], count: int
) -> NDArray[np.float64]:
    """For each of `count` texts, the sum of the query's weights for the terms that it holds."""
    if not (shared := sorted(query.keys() & holders.keys())):
        return np.zeros(count)
    indexes = np.frombuffer(b"".join(holders[term] for term in shared), dtype=np.intc)
    weights = np.repeat([query[term] for term in shared], [len(holders[term]) for term in shared])
    return np.bincount(indexes, weights, minlength=count).astype(np.float64)


def _terms(text: str, split_word: Callable[[str], list[str]]) -> set[str]:
    return set(chain.from_iterable(map(split_word, text[:LONGEST_TEXT].split())))


def _all_runs(typed: str) -> list[str]:
    """A word and its runs of four letters, which survive a typo, a plural or a Nguni prefix."""
    return [
        term
        for word in _words(typed)
        for term in (word, *(word[start : start + 4] for start in range(len(word) - 3)))
    ]


def _ends(typed: str) -> list[str]:
    """Only a word and its two ends, since there are many messages and they are indexed often."""
    return [term for word in _words(typed) for term in (word, word[:5], word[-5:])]


def _words(typed: str) -> list[str]:
    return [f"<{word}>" for word in map(fold, list_words(typed)) if word not in STOP_WORDS]


answer_index = AnswerIndex()
