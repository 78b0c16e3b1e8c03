import re
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import jaxcrowd
from jaxcrowd.cli import main


def test_aggregate_and_report_show_one_accuracy(example, example_report):
    shown = jaxcrowd.aggregate(example.annotations, gold=example.gold).annotators
    columns = ["annotator", "accuracy"]
    reported = example_report.annotators.sort("annotator")
    assert_frame_equal(shown[columns], reported[columns], check_dtypes=False, abs_tol=1e-6)
    # Four wrong answers are little evidence.
    newcomer = reported.row(by_predicate=pl.col("annotator") == "w20", named=True)
    assert newcomer["accuracy_low"] < 0.3 < newcomer["accuracy"] < 0.5 < newcomer["accuracy_high"]


def test_aggregate_and_report_show_the_same_rates_for_tags(tags, tags_report):
    shown = jaxcrowd.aggregate(tags, kind="tags").annotators
    assert_frame_equal(
        shown.select("annotator", recall="sensitivity"),
        tags_report.annotators.sort("annotator")["annotator", "recall"],
        abs_tol=1e-6,
    )


@pytest.mark.parametrize("verb", [["aggregate"], ["suggest", "--budget", "3"], ["report", "-o-"]])
def test_multilabel_is_kind_tags(verb, inputs, capsys):
    outputs = []
    for flags in (["--multilabel"], ["--kind", "tags"], ["--kind=tags", "--multilabel"]):
        assert main([*verb, str(inputs / "tags.csv"), *flags]) == 0
        outputs.append(capsys.readouterr())
    assert outputs[0] == outputs[1] == outputs[2] and outputs[0].out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "boxes"}, "--kind is one of 'choice', 'tags'"),
        ({"kind": "choice", "multilabel": True}, "--multilabel means --kind tags"),
        ({"kind": "tags", "method": "glad"}, "or pass --kind choice"),
        ({"kind": "tags", "model": "crowd.model"}, "leave out --model"),
    ],
)
def test_options_that_do_not_fit_the_kind_are_refused(options, message, inputs):
    with pytest.raises(jaxcrowd.InputError, match=message):
        jaxcrowd.aggregate(inputs / "clean.csv", **options)


def source_lines():
    root = Path(jaxcrowd.__file__).parent
    for path in sorted(root.rglob("*")):
        if path.suffix in (".py", ".html", ".js") and "configs" not in path.parts:
            for line in path.read_text("utf-8").splitlines():
                yield path.relative_to(root).as_posix(), line


def test_few_lines_outside_kinds_ask_for_the_kind():
    asks = re.compile(
        r"(\b(if|not|and|or|else) |\* ?)[\w.\[\"]*multilabel\b(?![.\w])"
        r"|isinstance\(.*Annotations"
        r"|[=!]= ?\"(choice|tags)\"|\bkind(\.name)? ([=!]=|is) "
    )
    found = [(p, line) for p, line in source_lines() if asks.search(line) and "kinds/" not in p]
    assert len(found) <= 10, found


def test_a_class_name_means_one_thing():
    names = [m[1] for _, line in source_lines() if (m := re.match(r"class ([A-Z]\w*)", line))]
    assert sorted({name for name in names if names.count(name) > 1}) == []
