from dataclasses import replace
from random import Random

import numpy as np
import pytest

from classifier import TextClassifier, featurise, round_vectors
from helpdesk.triage.assessment import Assessor
from helpdesk.triage.bands import Band
from helpdesk.triage.meaning_risk import NATIVE
from helpdesk.triage.model_cache import current_rules
from helpdesk.triage.models import DESK_WEIGHT, STARTER, Scheme
from helpdesk.triage.prediction import READS_URGENT, give_reasons
from helpdesk.triage.suggestions import FAMILIAR
from tests.classifier.samples import THEMES, make_corpus

FOREIGN = "ልጄ ዛሬ ጠዋት ጀምሮ በጣም እባክዎ ሰላም ክሊኒክ ሳምንት ነው አለብኝ ምን"
TEXT = "ልጄ ዛሬ በጣም ነው"


def encode(urgencies, noise=0.0):
    """Vectors that point towards their urgency, whatever the words."""
    means = 3 * np.eye(8)[[*map(list(THEMES).index, urgencies)]] + 1
    return round_vectors(means + noise * np.random.default_rng(0).normal(size=means.shape))


ENGLISH = encode(THEMES).mean(axis=0)
NONSENSE = round_vectors([[0, 0, 0, 1, 1, -1, -1, 0], [0, 0, 0, 0, -1, 1, -1, 1]])


def garble(urgency, kind, understood):
    """A vector that is only so far from one kind of nonsense towards its urgency."""
    mixed = understood * encode([urgency])[0] + (1 - understood) * NONSENSE[kind]
    return np.rint(mixed).astype(np.int8)


@pytest.fixture
def assessor(desk):
    rules = current_rules()
    texts, urgencies = make_corpus(600, noise=0.1)
    features = featurise(texts, encode(urgencies, noise=1))
    ids = [rules.find_label(Scheme.URGENCY, slug).pk for slug in urgencies]
    first, second = rules.choices(Scheme.TOPIC)[:2]
    topics = [(second if slug == "routine" else first).pk for slug in urgencies]
    starter = TextClassifier().fit(features, ids)
    models = {
        STARTER: starter,
        Scheme.URGENCY: TextClassifier.from_bytes(starter.to_bytes()),
        Scheme.TOPIC: TextClassifier().fit(features, topics),
    }
    baselines = np.rint([ENGLISH, *NONSENSE]).astype(np.int8).tobytes()
    return Assessor(rules, models, baselines=baselines)


def bands(assessor, text, *meanings):
    return [each.band for each in assessor.assess([text] * len(meanings), vectors=encode(meanings))]


def teach(assessor, texts, band):
    features = featurise(texts, encode([band.slug] * len(texts), noise=1))
    ids = [assessor.rules.urgencies[band].pk] * len(texts)
    assessor.models[Scheme.URGENCY].learn(features, ids, [DESK_WEIGHT] * len(texts))


def test_a_language_with_no_pack_is_sorted_by_its_meaning(assessor):
    assert assessor.assess([TEXT])[0].band == Band.REVIEW
    assessments = assessor.assess([TEXT] * 3, vectors=encode(THEMES))
    assert [each.band for each in assessments] == [Band.EMERGENCY, Band.URGENT, Band.ROUTINE]
    first, second = assessor.rules.choices(Scheme.TOPIC)[:2]
    assert [each.topic.label_id for each in assessments] == [first.pk, first.pk, second.pk]


@pytest.mark.parametrize("kind", [0, 1])
def test_what_the_encoder_takes_for_nonsense_is_read_as_though_meaning_were_off(assessor, kind):
    texts = [TEXT, "my baby is dizzy"]
    assessments = assessor.assess(texts, vectors=[garble("routine", kind, 0.3)] * 2)
    assert assessments == assessor.assess(texts)
    assert assessments[0].band == Band.REVIEW


def test_the_encoders_guess_can_raise_unknown_words_but_never_makes_them_routine(assessor):
    vectors = [garble(urgency, 0, 0.6) for urgency in ("urgent", "routine")]
    assessments = assessor.assess([TEXT] * 2, vectors=vectors)
    assert [each.band for each in assessments] == [Band.URGENT, Band.REVIEW]


@pytest.mark.parametrize("text", ["my baby is dizzy", f"{TEXT} dizzy"])
def test_the_encoders_guess_does_not_count_against_known_words(assessor, text):
    texts = [text]
    assert assessor.assess(texts, vectors=[garble("routine", 0, 0.6)]) == assessor.assess(texts)


def test_no_vector_is_believed_without_the_encoders_baselines(assessor):
    assert bands(replace(assessor, baselines=b""), TEXT, "routine") == [Band.REVIEW]


def test_a_syndrome_model_alone_reads_meaning_as_early_warning_has_it(assessor):
    alone = replace(assessor, models={Scheme.SYNDROME: assessor.models[Scheme.TOPIC]})
    urgent, routine = alone.assess([TEXT] * 2, vectors=encode(["urgent", "routine"]))
    assert urgent.syndrome.label_id != routine.syndrome.label_id


def test_words_that_only_happen_to_be_known_count_for_nothing(assessor):
    texts = [f"{FOREIGN} thanks", f"{FOREIGN} rash"]
    first, second = assessor.assess(texts, vectors=encode(["urgent"] * 2))
    assert first.risk == second.risk
    assert give_reasons(texts[1], second, assessor) == [READS_URGENT]


def test_a_partly_known_text_is_not_blamed_on_its_words(assessor):
    text = "my baby is dizzy ልጄዛሬበ"
    assert FAMILIAR < assessor.models[STARTER].familiarity([text])[0] < NATIVE
    [assessment] = assessor.assess([text], vectors=encode(["urgent"]))
    assert give_reasons(text, assessment, assessor)[-1] == READS_URGENT


def test_in_a_known_language_words_and_meaning_both_count(assessor):
    texts = ["my baby is dizzy", "my baby is dizzy", "my baby is the grant"]
    both, words, meaning = assessor.assess(texts, vectors=encode(["urgent", "routine", "urgent"]))
    assert both.risk > max(words.risk, meaning.risk)


def test_a_text_scores_the_same_whatever_else_has_a_vector(assessor):
    texts = [TEXT, "my baby is dizzy", "my baby is dizzy", "🩸 ?", ""]
    vectors = [*encode(["routine"] * 2), None, *encode(["routine"] * 2)]
    alone = [assessor.assess([t], vectors=[v])[0] for t, v in zip(texts, vectors, strict=True)]
    together = assessor.assess(texts, vectors=vectors)
    assert [each.risk for each in together] == pytest.approx([e.risk for e in alone], abs=1e-3)
    by_words = assessor.assess(texts[2:])
    assert [(e.band, e.risk) for e in together[2:]] == [(e.band, e.risk) for e in by_words]


@pytest.mark.parametrize("trust", [0, 1])
def test_routine_labels_in_a_new_language_do_not_hide_its_dangers(assessor, trust):
    random = Random(0)
    teach(assessor, [" ".join(random.sample(FOREIGN.split(), 5)) for _ in range(80)], Band.ROUTINE)
    assessor = replace(assessor, trust=trust)
    assert bands(assessor, TEXT, "urgent", "routine") == [Band.URGENT, Band.ROUTINE]


@pytest.mark.parametrize(("meaning", "band"), [("routine", Band.URGENT), ("urgent", Band.ROUTINE)])
def test_corrections_in_a_new_language_move_the_message_that_they_are_about(
    assessor, meaning, band
):
    [before] = assessor.assess([TEXT], vectors=encode([meaning]))
    teach(assessor, [TEXT] * 3, band)
    [after] = assessor.assess([TEXT], vectors=encode([meaning]))
    assert after.risk > before.risk if band == Band.URGENT else after.risk < before.risk


def test_without_the_starter_model_a_new_language_still_needs_a_look(assessor):
    assessor.models[STARTER] = TextClassifier()
    assert bands(assessor, TEXT, "urgent", "routine") == [Band.URGENT, Band.REVIEW]


def test_vectors_are_ignored_until_the_models_have_been_fitted_on_some(assessor):
    starter = assessor.models[STARTER]
    starter.blend = replace(starter.blend, with_meaning=None)
    assert bands(assessor, TEXT, "urgent", "routine") == [Band.REVIEW, Band.REVIEW]
