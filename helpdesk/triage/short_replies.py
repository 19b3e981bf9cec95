"""Telling a question, a yes or no, and a plain thank-you, in the desk's languages.

Most of the words come from the language packs. A word that is missing errs on the safe side: a
short answer is still looked at, and a thank-you is closed by hand.
"""

import re
import unicodedata
from itertools import islice

from helpdesk.triage.signs.lexicon import Lexicon
from helpdesk.triage.signs.words import MARKS, fold


def _listed(words: str) -> frozenset[str]:
    return frozenset(words.split())


ASKS_IN_A_PHRASE = re.compile(
    r"\b(let (me|us) know|tell (me|us)|reply (with )?yes|yes or no|(can|should|must|may) i"
    r"|(what|when|where|how|why) (is|are|do|does|can|should|must|will|much|many|long|often)"
    r"|(are|were|do|did|have|can) (you|u|his|they)|(is|was|does|did|has|can) (he|she)"
    r"|(is|does|has) ((the|your|ur) )?baby)\b"
)
COURTESY = _listed("""
    a about address an another answer answered any anything appointment are assist at be by can
    card change clear correct date did do does else english for further have help helpful i in is
    keep language like me message messages more my name number of or other our phone prefer
    question questions receive receiving reminder reminders right send service sms still stop
    that the there this to today understand us want was we whatsapp with would you your
""")
"""A question made of these words alone is about the service, not about a symptom."""

AUXILIARIES = _listed("is are was were do does did has have can could")
DETERMINERS = _listed("the my his her die")
AFRIKAANS_SUBJECTS = _listed("die jou jy hy sy")
AS_THE_MOTHER = {
    **{"you": "me", "u": "me", "your": "my", "ur": "my", "yourself": "myself"},
    **{"jy": "ek", "jou": "my", "jouself": "myself"},
}

SHORT = 3
"""An answer of this many words means nothing without its question."""

SENTENCE = re.compile(r"[^.!?؟？।\n]+[?؟？]*")
QUESTION_MARK = re.compile(r"[?؟？]")
STRETCHED = re.compile(r"(.)\1{2,}")  # "yesss"
TOKEN = re.compile(rf"[\w{MARKS}]+|[^\w\s]")


def split_words(text: str, most: int | None = None) -> list[str]:
    """Folded words, and emoji without their skin tones. Punctuation is dropped."""
    tokens = TOKEN.findall(unicodedata.normalize("NFKC", text).casefold())
    kept = (each for each in tokens if each[0].isalnum() or unicodedata.category(each[0]) == "So")
    return [fold(STRETCHED.sub(r"\1", each)) or each[0] for each in islice(kept, most)]


def is_courtesy(question: str) -> bool:
    return COURTESY.issuperset(split_words(question))


def as_statement(question: str, *, is_denied: bool) -> str:
    """What a yes or a no says in full: no to "Is your baby moving?" is "my baby is not moving".

    It knows English and Afrikaans word order. The other languages deny inside the verb.
    """
    words = split_words(question)
    is_afrikaans = not AFRIKAANS_SUBJECTS.isdisjoint(words[1:2])
    start = 0 if is_afrikaans else next((i for i, w in enumerate(words) if w in AUXILIARIES), None)
    words = [AS_THE_MOTHER.get(word, word) for word in words]
    verb, rest = ([], words) if start is None else ([words[start]], words[start + 1 :])
    length = 1 if DETERMINERS.isdisjoint(rest[:1]) else 2
    subject = ["i" if word == "me" else word for word in rest[:length]]
    if (subject, verb) == (["i"], ["are"]):
        verb = ["am"]
    denial = ["nie" if is_afrikaans else "not"] if is_denied else []
    return " ".join([*subject, *verb, *denial, *rest[length:]])


class ShortReplies:
    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self._thankful = lexicon["thanks"] | lexicon["polite"]

    def find_questions(self, text: str) -> list[str]:
        """The sentences that ask something. A text message often leaves out the question mark."""
        return [sentence for sentence in SENTENCE.findall(text) if self._asks(sentence)]

    def says_yes(self, text: str) -> bool:
        return self._has("yes", split_words(text)[:SHORT])

    def says_no(self, text: str) -> bool:
        return self._has("no", split_words(text)[:SHORT])

    def is_reversed(self, question: str) -> bool:
        """Whether "no" may affirm a symptom that is named: "Has the bleeding stopped?"."""
        return self._has("reversing", split_words(question))

    def is_short_answer(self, text: str) -> bool:
        """A yes or a no, whatever follows it, or a few words such as "since morning"."""
        words = split_words(text, most=SHORT + 1)
        if self._has("yes", words[:SHORT]) or self._has("no", words[:SHORT]):
            return True
        return 0 < len(words) <= SHORT and not self.is_plain_thanks(text)

    def is_plain_thanks(self, text: str) -> bool:
        words = split_words(text)
        is_thanks = self._has("thanks", words) and self._thankful.issuperset(words)
        return is_thanks and not QUESTION_MARK.search(text)

    def asks_for_nothing(self, text: str) -> bool:
        turns = self._has("turns", split_words(text))
        return not (turns or self.find_questions(text) or self.is_short_answer(text))

    def _asks(self, sentence: str) -> bool:
        words = split_words(sentence)
        is_order_or_wish = words[:2] in (["do", "not"], ["have", "a"], ["may", "god"])
        return bool(
            QUESTION_MARK.search(sentence)
            or (self._has("asks_first", words[:1]) and not is_order_or_wish)
            or self._has("asks_anywhere", words)
            or ASKS_IN_A_PHRASE.search(" ".join(words))
        )

    def _has(self, name: str, words: list[str]) -> bool:
        return not self._lexicon[name].isdisjoint(words)
