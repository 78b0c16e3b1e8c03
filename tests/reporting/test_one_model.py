import polars as pl
from polars.testing import assert_frame_equal

import jaxcrowd


def test_aggregate_and_report_show_one_accuracy(example, example_report):
    shown = jaxcrowd.aggregate(example.annotations, gold=example.gold).annotators
    columns = ["annotator", "accuracy"]
    reported = example_report.annotators.sort("annotator")
    assert_frame_equal(shown[columns], reported[columns], check_dtypes=False, abs_tol=1e-6)
    # Four wrong answers are little evidence.
    newcomer = reported.row(by_predicate=pl.col("annotator") == "w20", named=True)
    assert newcomer["accuracy_low"] < 0.3 < newcomer["accuracy"] < newcomer["accuracy_high"]


def test_aggregate_and_report_show_the_same_rates_for_tags(tags, tags_report):
    shown = jaxcrowd.aggregate(tags, kind="tags").annotators
    assert_frame_equal(
        shown.select("annotator", recall="sensitivity"),
        tags_report.annotators.sort("annotator")["annotator", "recall"],
        abs_tol=1e-6,
    )
