import pytest

from classifier import Detection, LanguageDetector, TextClassifier, languages

SENTENCES = {
    "en": "the children are playing outside and the weather is warm today",
    "zu": "izingane ziyadlala ngaphandle futhi isimo sezulu sifudumele namhlanje",
    "hi": "बच्चे बाहर खेल रहे हैं और आज मौसम गरम है",
}


@pytest.fixture
def detector():
    return LanguageDetector(TextClassifier().learn(SENTENCES.values(), SENTENCES).counts)


def test_each_language_is_named(detector):
    found = detector.detect(["The children played!", "izingane ziyadlala", "बच्चे खेल रहे हैं"])
    assert [each.language for each in found] == ["en", "zu", "hi"]


@pytest.mark.parametrize("text", ["", "the", "the the the", "👍", "0821234567", "qwxjkv bqqrst"])
def test_too_little_or_unfamiliar_text_has_no_language(detector, text):
    assert detector.detect([text]) == [Detection()]


def test_a_detector_that_learned_nothing_names_nothing():
    assert LanguageDetector(TextClassifier().counts).detect(["good morning"]) == [Detection()]


def test_batching_and_forgetting_words_change_no_answer(detector, monkeypatch):
    texts = [*SENTENCES.values(), "ok", "", "playing ngaphandle"] * 3
    alone = [detector.detect([text])[0] for text in texts]
    monkeypatch.setattr(languages, "TEXTS_AT_ONCE", 2)
    monkeypatch.setattr(languages, "MOST_REMEMBERED_WORDS", 3)
    assert detector.detect(texts) == alone
