"""Tell "no bleeding" from "no pain but bleeding" and "not bleeding much".

A negation that is in doubt is no negation.
"""

from collections.abc import Sequence
from itertools import dropwhile, takewhile
from typing import NamedTuple

from helpdesk.triage.signs.lexicon import Lexicon
from helpdesk.triage.signs.words import Pause, Word

_REACH = 8
_LONGEST_NEGATION = 4
_AFRIKAANS_NEGATIVES = frozenset({"nie", "ni", "geen", "nooit", "niks", "niemand", "kannie"})
_AFTER_FINAL_NIE = frozenset({"nie", "meer", "maar", "en", "of", "ek", "net"})
_ARTICLES = frozenset({"the", "that", "this"})


class Negation(NamedTuple):
    place: tuple[int, int]
    """The first and last word of the whole denial."""
    degree: int | None
    """The position of a word such as "much". Then only so much of the sign is denied."""


def find_negation(
    words: Sequence[Word], first: int, last: int, lexicon: Lexicon
) -> Negation | None:
    """Whether the mother says that words[first : last + 1] is not the case."""
    start = _find_negation_before(words, first, last, lexicon)
    end = _find_negation_after(words, last, lexicon) if start is None else last
    if end is None:
        return None
    start = first if start is None else start
    degree = next((at for at in range(start, first) if words[at].text in lexicon["degrees"]), None)
    if degree is None:
        degree = _find_degree_after(words, last, lexicon)
    return Negation((start, end), degree)


def _find_negation_before(
    words: Sequence[Word], first: int, last: int, lexicon: Lexicon
) -> int | None:
    bridges, degrees = lexicon["negation_bridges"], lexicon["degrees"]
    or_words, following = lexicon["or_words"], _rest_of_clause(words, last, 2)
    # Only a list that ends in "or" runs over commas: "no pain, bleeding or fever".
    is_list = not or_words.isdisjoint(following) or words[first - 1].text in or_words
    is_list &= "something" not in following
    for at in range(first - 1, max(first - 1 - _REACH, -1), -1):
        word, after = words[at].text, words[at + 1]
        if after.pause > (Pause.COMMA if is_list else Pause.NONE):
            return None
        if not after.pause and _ends_negation(words, at, lexicon):
            return at
        if word == "never" and not after.pause:  # Unless "never had a headache like this".
            nearby = {*(each.text for each in words[at:first]), *following[:1]}
            is_compared = nearby & {"this", *degrees} or lexicon["comparisons"] & {
                *_rest_of_clause(words, last, _REACH)
            }
            return None if is_compared else at
        is_listed = after.pause or word in or_words or after.text in or_words
        # "I don't have the bleeding", but not the answer "no the bleeding is worse".
        is_object = word in _ARTICLES and at > 0 and words[at - 1].text in bridges
        if not (is_listed or is_object or word in bridges or word in degrees):
            return None
    return None


def _ends_negation(words: Sequence[Word], last: int, lexicon: Lexicon) -> bool:
    """Negations of several words are listed run together, as they are often typed: "gakena"."""
    joined = ""
    for at in range(last, max(last - _LONGEST_NEGATION, -1), -1):
        joined = words[at].text + joined
        if joined in lexicon["negations"]:
            return True
        if words[at].pause:
            break
    return False


def _find_negation_after(words: Sequence[Word], last: int, lexicon: Lexicon) -> int | None:
    """The position of a denial that follows the sign, as in "igazi alikho"."""
    clause = _rest_of_clause(words, last, _REACH)
    following = list(dropwhile(lexicon["bridges_after"].__contains__, clause))
    if not following or following[0] not in lexicon["negations_after"]:
        return None
    if following[0] == "nie" and not _is_final_nie(words, last, following):
        return None
    if endings := lexicon["denial_endings"]:
        # "Khoon nahi aa raha" denies the bleeding, but "khoon nahi ruk raha" says it won't stop.
        rest = takewhile(lambda word: word not in lexicon["contrasts"], following[1:4])
        if not endings.issuperset(rest):
            return None
    return last + 1 + len(clause) - len(following)


def _is_final_nie(words: Sequence[Word], last: int, following: Sequence[str]) -> bool:
    # "Ek bloei nie" denies. In "dit hou nie op bloei nie" the last nie only closes the first,
    # and in "ek kan die bloeding nie stop nie" it belongs to the verb that follows.
    if len(following) > 1 and following[1] not in _AFTER_FINAL_NIE:
        return False
    for at in range(last, max(last - 2 * _REACH, 0), -1):
        if words[at].pause is not Pause.NONE:
            break
        if words[at - 1].text in _AFRIKAANS_NEGATIVES:
            return False
    return True


def _find_degree_after(words: Sequence[Word], last: int, lexicon: Lexicon) -> int | None:
    """Finds "not bleeding (all that) much", and also "not bleeding, (just a) little"."""
    is_same_clause = True
    for at in range(last + 1, min(last + 5, len(words))):
        is_same_clause &= not words[at].pause
        if words[at].text in (lexicon["degrees_after"] if is_same_clause else ()):
            return at
        if words[at].text in lexicon["small_amounts"]:
            following = _rest_of_clause(words, at, 1)
            # In "no bleeding, just a little tired" the small amount is of something else.
            return at if {*following} <= lexicon["small_amounts"] else None
        if words[at].text not in lexicon["degree_bridges"]:
            break
    return None


def _rest_of_clause(words: Sequence[Word], last: int, most: int) -> list[str]:
    following = []
    for word in words[last + 1 : last + 1 + most]:
        if word.pause:
            break
        following.append(word.text)
    return following
