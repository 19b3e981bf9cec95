import json
import sys

import pytest
from django.core.management import CommandError
from django.db import transaction
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from classifier import TextClassifier, featurise
from helpdesk.inbox.labelling import relabel_message
from helpdesk.inbox.models import AnswerVector, Conversation, MessageVector
from helpdesk.inbox.refining import Refiner
from helpdesk.triage import meaning
from helpdesk.triage.bands import Band
from helpdesk.triage.learning import OvertakenError, learn_pending, publishing
from helpdesk.triage.model_cache import LocalCopy, current_assessor, local_copy, model_status
from helpdesk.triage.models import MODEL_NAMES, Example, TriageState
from helpdesk.triage.upkeep import rebuild
from tests.desk_fixtures import EXAMPLES, labels
from tests.meaning.conftest import UNWELL, WELL, StandInEncoder, run


def vector_sizes():
    return {current_assessor().models[name].vector_size for name in MODEL_NAMES}


def test_on_learns_the_examples_and_rescores_the_queue_with_no_worker(stand_in, receive, tmp_path):
    receive(UNWELL)
    assert "LaBSE" in run("meaning", "on")
    assert (vector_sizes(), model_status()["pending"]) == ({16}, 0)
    assert Conversation.objects.get().band == Band.URGENT
    (tmp_path / "new.csv").write_text(f"text\n{UNWELL}\n")
    assert json.loads(run("triage", tmp_path / "new.csv"))["band"] == "urgent"


def test_a_command_reads_every_example_although_a_worker_beats_it_to_some(stand_in, monkeypatch):
    monkeypatch.setattr(meaning, "EXAMPLES_AT_ONCE", 10)
    store = meaning.store_example_vectors

    def store_second(vectors, encoder):
        store(vectors, encoder)
        return store(vectors, encoder)

    monkeypatch.setattr(meaning, "store_example_vectors", store_second)
    run("meaning", "on")
    assert not meaning.examples_to_encode().exists()


def test_off_leaves_the_desk_as_it_was(stand_in, receive):
    receive(UNWELL)
    run("meaning", "on")
    run("meaning", "off")
    assert vector_sizes() == {0}
    assert Conversation.objects.get().band == Band.REVIEW
    assert model_status()["meaning"] == {"status": "off", "model": None, "problem": None}
    for left in (MessageVector.objects, AnswerVector.objects, Example.objects.exclude(vector=None)):
        assert not left.exists()
    assert not any(meaning.encoders_folder().iterdir())


def test_another_model_replaces_every_vector(refiner, receive):
    receive(UNWELL)
    refiner.refine_new()
    run("meaning", "on", "--model", "smaller")
    receive(WELL)
    refiner.refine_new()  # This worker has not yet heard of the change.
    assert vector_sizes() == {8}
    assert {len(each.numbers) for each in MessageVector.objects.all()} == {8}
    assert {len(each.vector) for each in Example.objects.all()} == {8}
    assert "smaller" in run("meaning", "on")


@pytest.mark.parametrize(("then", "size"), [("sentence-transformers/LaBSE", 16), ("smaller", 8)])
def test_an_interrupted_on_changes_nothing_and_can_be_followed_by_any(
    stand_in, monkeypatch, catch_up, then, size
):
    monkeypatch.setattr(meaning, "EXAMPLES_AT_ONCE", 10)
    encode = StandInEncoder.encode

    def stop_halfway(self, texts):
        if Example.objects.exclude(vector=None).exists():
            raise KeyboardInterrupt
        return encode(self, texts)

    with monkeypatch.context() as patch:
        patch.setattr(StandInEncoder, "encode", stop_halfway)
        with pytest.raises(KeyboardInterrupt):
            run("meaning", "on")
    rebuild()
    assert (vector_sizes(), model_status()["meaning"]["status"]) == ({0}, "off")
    run("meaning", "on", "--model", then)
    assert {len(each.vector) for each in Example.objects.all()} == vector_sizes() == {size}


def test_a_rebuild_that_began_before_on_cannot_publish(stand_in, monkeypatch):
    began_with = TriageState.load()
    monkeypatch.setattr("helpdesk.inbox.meaning._learn", lambda bar: sys.exit())
    with pytest.raises(SystemExit):
        run("meaning", "on")
    assert model_status()["meaning"]["status"] == "starting"
    with pytest.raises(OvertakenError), publishing(began_with):
        pass


STEPS = st.sampled_from(["refine", "encode", "learn", "round", "rebuild", "smaller", "off", "on"])
RELABELS = st.tuples(st.integers(0, 2), st.sampled_from(["urgent", "routine", None]))


@pytest.mark.slow
@pytest.mark.each_database
@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(STEPS | RELABELS, min_size=6, max_size=14))
def test_the_model_is_always_exactly_its_examples(stand_in, receive, nurse, catch_up, steps):
    local_copy.lineage, worker = None, Refiner()  # The last example was rolled back.
    actions = {
        "refine": worker.refine_new,
        "encode": worker.catch_up,
        "learn": learn_pending,
        "round": catch_up,
        "rebuild": rebuild,
        "smaller": lambda: run("meaning", "on", "--model", "smaller"),
        "off": lambda: run("meaning", "off"),
        "on": lambda: run("meaning", "on"),
    }
    with transaction.atomic():
        run("meaning", "on")
        worker.check_encoder()
        messages = [receive(text) for text in (UNWELL, UNWELL, WELL)]
        for step in [*steps, "encode", "round"]:
            if step in actions:
                actions[step]()
                worker.check_encoder()
            else:
                message_id = messages[step[0]].pk
                relabel_message(message_id=message_id, labels=labels(urgency=step[1]), nurse=nurse)

        rows = Example.objects.filter(scheme="urgency").values_list("text", "label", "weight")
        texts, label_ids, weights = zip(*rows, strict=True)
        vectors = meaning.encode(texts, worker.encoder) if worker.encoder else None
        model = LocalCopy().assessor().models["urgency"]
        model.unlearn(featurise(texts, vectors), label_ids, weights)
        assert (model.counts, model.vector_size) == (TextClassifier().counts, 0)
        transaction.set_rollback(True)


def test_an_import_of_labels_is_learned_with_vectors_by_the_command(stand_in, tmp_path):
    run("meaning", "on")
    (tmp_path / "past.csv").write_text(f"text,urgency\n{UNWELL},urgent\n")
    run("import_messages", tmp_path / "past.csv")
    example = Example.objects.get(text=UNWELL)
    assert (len(example.vector), example.is_pending) == (16, False)


def test_evaluate_and_replay_use_meaning_unless_told_not_to(stand_in, tmp_path):
    rows = [f"{text} {n},{urgency},train" for urgency, _, text in EXAMPLES for n in range(3)]
    rows += [f"{UNWELL},urgent,test", f"{WELL},routine,test"] * 6
    file = tmp_path / "labelled.csv"
    file.write_text("\n".join(["text,urgency,split", *rows]))
    run("meaning", "on")
    for options, has_meaning in (([], True), (["--words-only"], False)):
        report = json.loads(run("evaluate", file, "--label", "urgency", "--json", *options))
        assert ("words_only" in report["baselines"]) == has_meaning
        report = json.loads(run("replay", file, "--json", *options))
        assert (report["setup"]["false_alarms"] == 0) == has_meaning


def test_without_the_extra_on_says_what_to_install(desk, monkeypatch):
    monkeypatch.setitem(sys.modules, "helpdesk.encoder.preparing", None)
    with pytest.raises(CommandError, match=r'pip install "\.\[meaning\]"'):
        run("meaning", "on")
    assert "off" in run("meaning", "off")
