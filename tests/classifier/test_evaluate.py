import csv
import json
from io import StringIO
from random import Random

import pytest
from django.core.management import CommandError, call_command
from hypothesis import given

from classifier.evaluation import Case, evaluate, split_cases
from tests.classifier.samples import examples, make_corpus, quick


@pytest.fixture
def run(tmp_path):
    def run(rows, *arguments):
        path, out, notices = tmp_path / "rows.csv", StringIO(), StringIO()
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)
        call_command("evaluate", path, *arguments, stdout=out, stderr=notices)
        return out.getvalue(), notices.getvalue()

    return run


def make_cases(size, **options):
    return list(map(Case, *make_corpus(size, **options)))


def make_rows(size):
    return [("text", "urgency"), *zip(*make_corpus(size), strict=True)]


@quick
@given(examples)
def test_copies_never_straddle_a_split(rows):
    cases = [
        Case(copy, str(label)) for text, label, _ in rows for copy in (text, text.upper() + " ")
    ]
    train, test = split_cases(cases)
    assert len(train) + len(test) == len(cases)
    assert not {case.wording for case in train} & {case.wording for case in test}


def test_punctuation_does_not_make_a_new_text():
    assert Case("Thank you!!", "a").wording == Case("thank  you", "a").wording
    assert Case("😀", "a").wording != Case("😭", "a").wording


def test_a_quarter_of_each_label_is_tested_whatever_the_order():
    cases = make_cases(400)
    _, test = split_cases(cases)
    for label in ("emergency", "urgent", "routine"):
        tested, every = (sum(case.label == label for case in part) for part in (test, cases))
        assert tested == pytest.approx(every / 4, abs=1.5)
    assert split_cases(cases[::-1])[1] == test != split_cases(cases, seed=1)[1]


def test_a_label_that_was_never_trained_on_counts_as_missed():
    report = evaluate(make_cases(200), [Case("blood", "emergency"), Case("blood", "unheard")])
    assert report["accuracy"] == 0.5
    assert report["per_label"]["unheard"]["sensitivity"] == 0
    assert report["per_label"]["routine"]["auc"] is None


@pytest.mark.parametrize(("tells", "least", "most"), [(True, 0.15, 1), (False, -0.02, 0.02)])
def test_a_fact_helps_only_if_it_tells_something(tells, least, most):
    random = Random(0)
    cases = [
        Case(case.text, case.label, {"stage": case.label if tells else random.choice("abc")})
        for case in make_cases(1_000, noise=0.5)
    ]
    report = evaluate(*split_cases(cases))
    assert least < report["accuracy"] - report["baselines"]["text_only"]["accuracy"] < most


def test_json_has_the_model_and_both_baselines(run):
    report = json.loads(run(make_rows(200), "--label", "Urgency", "--json")[0])
    assert (report["train"], report["test"], report["test_copies_of_train"]) == (150, 50, 0)
    assert list(report["baselines"]) == ["textbook", "coco"]
    for figures in (report, *report["baselines"].values()):
        low, high = figures["accuracy_interval"]
        assert report["no_information_rate"] < low <= figures["accuracy"] <= high
        assert sum(map(sum, figures["confusion_matrix"])) == 50


def test_a_split_column_is_followed_and_rows_left_out_are_counted(run):
    rows = [
        ("message", "kind", "split"),
        ("blood", "Urgent", "train"),
        ("thanks", "routine", "TRAIN"),
        ("blood", "urgent ", "test"),
        ("no label", "", "test"),
        ("fits", "urgent", "validation"),
    ]
    out, notices = run(rows, "--label", "kind", "--text", "message", "--json")
    report = json.loads(out)
    assert (report["train"], report["test"], report["test_copies_of_train"]) == (2, 1, 1)
    assert report["test_distinct_texts"] == 1
    assert report["labels"] == ["Urgent", "routine"]
    assert "no label: 1." in notices
    assert "“test”: 1." in notices


@pytest.mark.parametrize(("labels", "table"), [(2, "Confusion matrix"), (12, "Commonest mistakes")])
def test_the_table_shows_labels_as_plain_text(run, labels, table):
    rows = [(f"text {n}", f"[/b]\x1b{n % labels}", n % 5) for n in range(96)]
    out, _ = run([("text", "kind", "stage"), *rows], "--label", "kind", "--fact", "stage")
    assert all(part in out for part in ("[/b]1", "Text alone", "CoCo", "Specificity", table))
    assert "\x1b" not in out


@pytest.mark.parametrize(
    ("rows", "arguments", "cause"),
    [
        (make_rows(9), ["--label", "topic"], "no column “topic”"),
        (make_rows(9), ["--label", "urgency", "--fact", "Urgency"], "is the answer"),
        (make_rows(0), ["--label", "urgency"], "No row has both"),
        ([("text", "x"), ("a", 1), ("b", 1)], ["--label", "x"], "two different labels"),
        ([("text", "x"), ("a", 1), ("b", 2)], ["--label", "x"], "No rows are left to test"),
        ([("text", "x", "split"), ("a", 1, "train")], ["--label", "x"], "must mark some rows"),
        ([("text", "x"), *((n, n) for n in range(1_001))], ["--label", "x"], "limit is 1,000"),
    ],
)
def test_a_file_that_cannot_be_evaluated_is_refused_with_the_cause(run, rows, arguments, cause):
    with pytest.raises(CommandError, match=cause):
        run(rows, *arguments)
