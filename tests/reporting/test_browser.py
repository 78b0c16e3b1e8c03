"""The pages in headless Chromium. One launch opens each in a frame and uses it as a reader does."""

import html
import json
import os
import re
import shutil
import subprocess

import numpy as np
import polars as pl
import pytest

import jaxcrowd

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on PATH")
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--allow-file-access-from-files",
    "--enable-logging=stderr",
    *["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0),
]
MARKUP = ["</script><b>x", "<img src=x>", '" a="', "<!--", "{{7*7}}"]
READER = """
function read(frame) {
  const all = (selector) => [...frame.contentDocument.querySelectorAll(selector)];
  const texts = (selector) => all(selector).map((node) => node.textContent);
  const column = (n) => texts(`#annotators-table > * > table > tbody > tr > td:nth-child(${n})`);
  const root = frame.contentDocument.documentElement;
  const seen = {
    first: column(1),
    numElements: all("*").length,
    foreign: all("img, main b, main script, [a], [src]").length,
    overflow: root.scrollWidth - root.clientWidth,
    clipped: all("#pooled").filter((box) => box.scrollWidth > box.clientWidth).length,
    classes: texts("#pooled tbody th"),
    headings: texts("h2"),
  };
  all("#annotators-table tbody tr")[0].click();
  const cells = (row) => [...row.cells].map((cell) => cell.textContent);
  seen.matrix = all(".detail .matrix tbody tr").map(cells);
  all("#annotators-table tbody tr")[0].click();
  seen.closed = all(".detail").length === 0;
  const answers = all("#annotators-table th button")[2];
  answers.click();
  seen.ascending = column(3);
  answers.click();
  seen.descending = column(3);
  const [search] = all("#annotators-table input");
  if (search) {
    all("#annotators-table .controls button")[1].click();
    seen.secondPage = column(3);
    search.value = "W07";
    search.dispatchEvent(new Event("input"));
    seen.found = column(1);
  }
  return seen;
}
onload = () => {
  const frames = [...document.querySelectorAll("iframe")];
  const seen = Object.fromEntries(frames.map((frame) => [frame.id, read(frame)]));
  document.querySelector("pre").textContent = JSON.stringify(seen);
};
"""


def large_job():
    """5,000 annotators and 100 classes, in which class 41 is often taken for 42."""
    rng = np.random.default_rng(0)
    item = np.repeat(np.arange(5000), 4)
    label = np.where(rng.random(len(item)) < 0.9, item % 100, rng.integers(100, size=len(item)))
    label[(label == 41) & (rng.random(len(item)) < 0.2)] = 42
    annotator = rng.permutation(len(item)) % 5000
    return pl.DataFrame({"item": item, "annotator": annotator, "label": label})


@pytest.fixture(scope="module")
def browser(tmp_path_factory, inputs, example_report, tags_report):
    """What was seen on each page, and what the pages wrote to the console."""
    folder = tmp_path_factory.mktemp("pages")
    rows = [(item, who, item if n else who) for item in MARKUP for n, who in enumerate(MARKUP)]
    hostile = pl.DataFrame(rows, schema=["item", "annotator", "label"], orient="row")
    reports = {
        "example": example_report,
        "phone": example_report,
        "tags": tags_report,
        "markup": jaxcrowd.report(inputs / "markup.csv"),
        "hostile": jaxcrowd.report(hostile, title="</title><img src=x>"),
        "large": jaxcrowd.report(large_job(), method="majority_vote"),
    }
    frames = ""
    for name, report in reports.items():
        report.write(folder / f"{name}.html")
        width = 390 if name == "phone" else 1200
        frames += f'<iframe id="{name}" src="{name}.html" width="{width}"></iframe>'
    (folder / "reader.html").write_text(f"<pre></pre>{frames}<script>{READER}</script>")
    command = [CHROMIUM, *FLAGS, f"--user-data-dir={folder / 'profile'}", "--dump-dom"]
    result = subprocess.run(
        [*command, (folder / "reader.html").as_uri()],
        capture_output=True,
        encoding="utf-8",
        timeout=180,
        check=True,
    )
    console = [line for line in result.stderr.splitlines() if ":CONSOLE" in line]
    seen = re.search("<pre>(.+?)</pre>", result.stdout, re.DOTALL)
    assert seen, console
    return {**json.loads(html.unescape(seen[1])), "console": console}


def test_no_page_has_an_error_or_asks_for_another_file(browser):
    assert browser["console"] == []


def test_the_summary_comes_first_and_the_spammer_heads_the_table(browser):
    assert browser["example"]["headings"][:4] == [
        "Wrong labels",
        "Whom to look at",
        "Confused classes",
        "Agreement",
    ]
    assert browser["example"]["first"][0] == "w07"


def test_sorting_pages_and_search(browser, example_report):
    seen, answers = browser["example"], sorted(example_report.annotators["answers"])
    assert list(map(int, seen["ascending"])) == answers[:12]
    assert list(map(int, seen["descending"] + seen["secondPage"])) == answers[::-1]
    assert seen["found"] == ["w07"]


def test_a_row_opens_that_annotators_matrix(browser, example_report):
    matrix = browser["example"]["matrix"]
    for _, consensus, given, _, share in example_report.confusion.filter(annotator="w07").rows():
        assert abs(int(matrix[consensus][1 + given]) - 100 * share) <= 0.5
    assert browser["example"]["closed"]


def test_a_multilabel_matrix_has_a_row_for_each_class(browser, tags_report):
    seen = browser["tags"]
    rows = {row[0]: row[1:] for row in seen["matrix"]}
    cells = tags_report.confusion.filter(annotator=seen["first"][0])
    assert set(rows) == {"sea", "sky", "tree", "road"}
    for _, label, consensus, given, _, share in cells.rows():
        assert abs(int(rows[label][2 * consensus + given]) - 100 * share) <= 0.5


def test_names_stay_text(browser):
    assert set(browser["markup"]["first"]) == {"<script>alert(1)</script>", "b", "c"}
    assert set(browser["markup"]["classes"]) == {"=1+1", "-1", "$x^$"}
    assert set(browser["hostile"]["first"]) == set(browser["hostile"]["classes"]) == set(MARKUP)
    assert browser["markup"]["foreign"] == browser["hostile"]["foreign"] == 0


def test_a_large_job_makes_a_small_document_that_shows_the_worst_confusion(browser):
    seen = browser["large"]
    assert seen["numElements"] < 2500 and len(seen["secondPage"]) == 12
    assert (
        len(seen["classes"]) == 12 and seen["classes"][:2] == ["41", "42"] and not seen["clipped"]
    )


@pytest.mark.parametrize("name", ["example", "phone", "large", "hostile"])
def test_the_page_does_not_scroll_sideways(browser, name):
    assert browser[name]["overflow"] == 0
