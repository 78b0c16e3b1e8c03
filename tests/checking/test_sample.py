import polars as pl
import pytest
from polars.testing import assert_frame_equal

import jaxcrowd
from jaxcrowd.cli import main
from jaxcrowd.kinds import read_job

VOTE = {"method": "majority_vote"}


def filled(sheet, truth):
    return sheet.update(truth, on="item")


def known(annotations, gold, **options):
    return len(read_job(annotations, gold=gold, **options).question.known.items)


def test_a_sheet_is_seeded_blank_and_shows_the_items(panel):
    sheet = jaxcrowd.sample(panel.annotations, size=50, items=panel.items)
    assert sheet.columns == ["item", "label", "system", "prompt", "response"]
    assert sheet["item"].n_unique() == sheet["label"].null_count() == 50
    assert_frame_equal(
        sheet.drop("label"), sheet[["item"]].join(panel.items, on="item", maintain_order="left")
    )
    shuffled = panel.annotations.sample(fraction=1, shuffle=True, seed=0)
    assert_frame_equal(jaxcrowd.sample(shuffled, size=50, items=panel.items), sheet)
    assert set(jaxcrowd.sample(shuffled, size=50, seed=1)["item"]) != set(sheet["item"])


def test_each_group_has_its_share_of_any_first_rows(panel):
    sheet = jaxcrowd.sample(panel.annotations, size=100, by="System", items=panel.items)
    for size in (20, 100):
        assert sheet[:size]["system"].value_counts()["count"].to_list() == [size // 4] * 4
    with pytest.warns(jaxcrowd.CrowdWarning, match="too small to reach 1 group"):
        jaxcrowd.sample(panel.annotations, size=3, by="system", items=panel.items)


def test_columns_that_give_the_answer_away_are_left_out(panel):
    items = panel.items.with_columns(majority=pl.lit("Pass"), rationale=pl.lit("it is right"))
    assert jaxcrowd.sample(panel.annotations, size=5, items=items).width == 5
    sheet = jaxcrowd.sample(panel.annotations, size=5, items=items, keep="majority,prompt")
    assert sheet.columns == ["item", "label", "majority", "prompt"]


@pytest.mark.parametrize("suffix", [".csv", ".jsonl"])
def test_a_sheet_with_blanks_is_gold_whatever_its_columns_are_called(panel, tmp_path, suffix):
    titles = "reference", "label", "verdict", "answer", "task", "checked", "gold"
    items = panel.items.with_columns(pl.col("prompt").alias(title) for title in titles)
    items = items.with_columns(checked=pl.lit("yes"), item_id=pl.int_range(pl.len()) % 7)
    sheet = filled(jaxcrowd.sample(panel.annotations, size=30, items=items), panel.truth[::2])
    path = tmp_path / f"sheet{suffix}"
    sheet.write_csv(path) if suffix == ".csv" else sheet.write_ndjson(path)
    job = read_job(panel.annotations, gold=path)
    assert job.classes.to_list() == ["fail", "pass"]
    found = dict(
        zip(job.items.filter(job.gold >= 0), job.classes[job.gold[job.gold >= 0]], strict=True)
    )
    assert found == dict(sheet.drop_nulls("label")["item", "label"].rows())
    assert any(f"{sheet['label'].null_count()} blank rows" in notice for notice in job.notices)


def test_a_blank_row_of_tags_is_unchecked_unless_none_apply(tagged):
    sheet = jaxcrowd.sample(tagged[0], size=4, kind="tags")
    assert sheet.columns == ["item", "label", "none_apply"]

    def done(labels, ticks):
        return sheet.with_columns(label=pl.Series(labels), none_apply=pl.Series(ticks))

    job = read_job(
        tagged[0], kind="tags", gold=done(["sky|sea", None, None, " "], [None, "X", None, None])
    )
    assert job.gold[sheet["item"].to_numpy()].tolist() == [[1, 1, -1], [-1] * 3, [0] * 3, [0] * 3]
    with pytest.raises(jaxcrowd.InputError, match="ticked too"):
        known(tagged[0], done(["sky"] * 4, ["x"] * 4), kind="tags")
    with pytest.raises(jaxcrowd.InputError, match="takes an x"):
        known(tagged[0], done([None] * 4, ["maybe"] * 4), kind="tags")


def test_a_top_up_keeps_the_earlier_rows_whole(panel):
    options = {"items": panel.items, "by": "system"}
    blank = jaxcrowd.sample(panel.annotations, size=20, **options)
    earlier = filled(blank, panel.truth[::2]).with_columns(note=pl.lit("hard"))
    for first in (blank, earlier):
        sheet = jaxcrowd.sample(panel.annotations, size=60, top_up=first, **options)
        assert_frame_equal(sheet[:20], first)
        assert sheet["item"].n_unique() == 60 and sheet[20:]["label"].null_count() == 40
        assert sheet["system"].value_counts()["count"].to_list() == [15] * 4


def test_other_gold_does_not_change_what_is_drawn(panel):
    """Or a sheet drawn after the corrections would stand only for the items that were right."""
    sheets = (
        jaxcrowd.sample(panel.annotations, size=50, gold=g) for g in (None, panel.truth[:800])
    )
    assert_frame_equal(*sheets)


def test_a_filled_sheet_is_not_overwritten(panel, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    panel.annotations.write_csv("answers.csv")
    words = ["sample", "answers.csv", "--size", "20", "--out", "sheet.csv"]
    assert main(words) == main(words) == 0
    (done := filled(pl.read_csv("sheet.csv"), panel.truth)).write_csv("sheet.csv")
    assert main(words) == 2 and "would be lost" in capsys.readouterr().err
    assert_frame_equal(pl.read_csv("sheet.csv"), done)


def test_a_top_up_finds_its_columns_in_any_case(panel):
    sheet = filled(jaxcrowd.sample(panel.annotations, size=20, items=panel.items), panel.truth)
    usual, shouted = (
        jaxcrowd.sample(panel.annotations, size=30, items=panel.items, top_up=first)
        for first in (sheet, sheet.rename(str.upper))
    )
    assert_frame_equal(shouted.rename(str.lower), usual)


def test_the_size_for_a_margin_gives_about_that_margin(panel, gold):
    sheet = jaxcrowd.sample(panel.annotations, margin=0.025, top_up=gold, **VOTE)
    table = jaxcrowd.estimate(panel.annotations, gold=filled(sheet, panel.truth), **VOTE)
    assert len(sheet) > 300
    assert (table["high"] - table["low"])[0] / 2 == pytest.approx(0.025, rel=0.2)


def test_items_from_a_file(panel):
    with pytest.warns(jaxcrowd.CrowdWarning, match="no row for 1 item"):
        jaxcrowd.sample(panel.annotations, size=1, items=pl.concat([panel.items[1:]] * 2))
    clashing = pl.concat([panel.items, panel.items[:1].with_columns(system=pl.lit("elm"))])
    with pytest.raises(jaxcrowd.InputError, match=r"row 1600: .* 'alder-001' .* another 'system'"):
        jaxcrowd.sample(panel.annotations, size=1, items=clashing)
    with pytest.raises(jaxcrowd.InputError, match="no row is about an annotated item"):
        jaxcrowd.sample(panel.annotations, size=1, items=panel.items.with_columns(item=1))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("sample", "--size N"),
        ("sample --size 0", "at least 1"),
        ("sample --margin 3", "write 0.03"),
        ("sample --size 5 --seed -1", "--seed is"),
        ("sample --size 5 --by system", "--items FILE"),
        ("sample --size 5 --by judge", "one value for each item"),
        ("sample --size 5 --items items.csv --by sytem", "Did you mean 'system'"),
        ("sample --size 5 --items items.csv -o items.csv", "also an input"),
        ("sample --size 9 --top-up sheet.csv -o sheet.csv", "also an input"),
        ("sample --size 2 --top-up sheet.csv", "2 rows already"),
        ("sample --size 9 --top-up items.csv", "columns 'item' and 'label'"),
        ("sample --size 9 --top-up sheet.csv --gold truth.csv", "leave out --gold"),
        ("aggregate --gold sheet.csv", "'label' is empty"),
        ("aggregate --precision 95", "write 0.95"),
        ("estimate --level 0.05", "between 0.5"),
        ("estimate --differences", "with --by"),
        ("estimate --share-of good", "the classes are 'fail', 'pass'"),
        ("estimate --plot groups.csv", "name the plot"),
        ("estimate --items items.csv --by prompt --differences", "400 groups"),
    ],
)
def test_bad_flags_get_one_message(panel, tmp_path, monkeypatch, capsys, words, message):
    monkeypatch.chdir(tmp_path)
    for name, table in panel._asdict().items():
        table.write_csv(f"{name}.csv")
    (tmp_path / "sheet.csv").write_text("item,label\nalder-001,\nalder-002,\n")
    assert main([*words.split(), "annotations.csv"]) == 2
    output = capsys.readouterr()
    assert message in output.err and output.out == ""
