"""The pages in one headless Chromium, used as a reader does: by mouse, keys and printer."""

import base64
import re

import numpy as np
import polars as pl
import pytest

import jaxcrowd
from jaxcrowd.io import writing
from jaxcrowd.reporting import payload

MARKUP = [
    "</script><b>x",
    "<img src=x>",
    '" a="',
    "<!--",
    "{{7*7}}",
    "=1+1",
    '\'@a,\n"b"',
    "w" * 90,
]
# Elements that reach past the right edge, or that hide a part of what they hold.
CUT_OFF = """[...document.querySelectorAll("body, td, th, .frame, .grid, .link, dialog, dd")]
  .filter((e) => e.checkVisibility())
  .filter((e) => e.scrollWidth > e.clientWidth + 1 || e.getBoundingClientRect().right > innerWidth)
  .map((e) => e.outerHTML.slice(0, 120))"""


def large_job():
    """5,000 annotators and 100 classes, in which class 41 is often taken for 42."""
    rng = np.random.default_rng(0)
    item = np.repeat(np.arange(5000), 4)
    label = np.where(rng.random(len(item)) < 0.9, item % 100, rng.integers(100, size=len(item)))
    label[(label == 41) & (rng.random(len(item)) < 0.2)] = 42
    annotator = rng.permutation(len(item)) % 5000
    return pl.DataFrame({"item": item, "annotator": annotator, "label": label})


def hostile_report():
    """Every name is markup. Each annotator also gives their own name to the next item."""
    rows = [
        (item, who, who if MARKUP[n - 1] == who else item)
        for n, item in enumerate(MARKUP)
        for who in MARKUP
    ]
    answers = pl.DataFrame(rows, schema=["item", "annotator", "label"], orient="row")
    items = pl.DataFrame({"item": MARKUP, "<i>text": [f"<a href=x>{m}</a>" for m in MARKUP]})
    options = {"title": "</title><img src=x>", "method": "majority_vote"}
    with pytest.warns(jaxcrowd.CrowdWarning):
        return jaxcrowd.report(answers, items=items, gold={MARKUP[0]: MARKUP[1]}, **options)


def scores_report(kind):
    """The example, with markup for the names of an item and of an annotator."""
    job = jaxcrowd.example(kind=kind)
    named = pl.col(pl.String).replace(
        {"alder": MARKUP[0], "alder-00": MARKUP[0], "spammer": MARKUP[1]}
    )
    answers, items = (table.with_columns(named) for table in job[:2])
    return jaxcrowd.report(answers, kind=kind, items=items)


@pytest.fixture(scope="module")
def reports(example_report, tags_report, panel_report, chance_report):
    return {
        "example": example_report,
        "tags": tags_report,
        "panel": panel_report,
        "chance": chance_report,
        "hostile": hostile_report(),
        "ratings": scores_report("rating"),
        "pairs": scores_report("pairs"),
        "large": jaxcrowd.report(large_job(), method="majority_vote"),
    }


@pytest.fixture
def visit(chromium, reports, tmp_path):
    """Opens a page. Afterwards, none may have had an error or asked for another file."""

    def visit_fn(name=None, *, html=None, **options):
        (tmp_path / "page.html").write_text(html or reports[name].html, "utf-8")
        chromium.open(tmp_path / "page.html", **options)
        return chromium

    chromium.events.clear()
    yield visit_fn
    methods = [event.get("method") for event in chromium.events]
    assert not {"Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded"} & {
        *methods
    }
    asked = {
        event["params"]["request"]["url"]
        for event in chromium.events
        if event.get("method") == "Network.requestWillBeSent"
    }
    assert asked - {"data:,"} == {(tmp_path / "page.html").as_uri()}


def rows_of(page, where):
    return page.each(f"{where} tbody tr", "[...e.cells].map((cell) => cell.textContent)")


def search(page, table, text):
    page.click(f"#{table}-table input")
    page.type(text)


def test_the_verdict_and_the_summary_come_first_even_without_scripts(visit, example_report):
    page = visit("example", scripts=False)
    text = page.run("document.body.innerText")
    assert page.each("h2")[0] == example_report.verdict
    assert "checked by gold" in text and "“w07”" in text and "--precision 0.9" in text
    assert "need JavaScript" in text and "Loading" not in text


def test_sorting_pages_and_search(visit, example_report):
    page, answers = visit("example"), sorted(example_report.annotators["answers"])

    def shown():
        return [int(row[2]) for row in rows_of(page, "#annotators-table")]

    assert rows_of(page, "#annotators-table")[0][0] == "w07"
    page.click("#annotators-table th:nth-child(3)")
    assert shown() == answers[:12]
    page.click("#annotators-table th:nth-child(3)")
    first = shown()
    page.click("#annotators-table .pager button:last-child")
    assert first + shown() == answers[::-1]
    search(page, "annotators", "W07")
    assert [row[0] for row in rows_of(page, "#annotators-table")] == ["w07"]
    alpha = example_report.agreement.row(1)
    assert rows_of(page, "#agreement-table")[1][1] == "{:.2f}{:.2f} to {:.2f}".format(*alpha[1:])


@pytest.mark.parametrize("width", [1140, 390])
def test_searching_moves_nothing(visit, width):
    page = visit("panel", width=width)
    places = "scrollY + JSON.stringify(e.getBoundingClientRect())"
    # The last table is the hard case: if it shrank, the whole page would scroll.
    page.click("#items-table input")
    before = page.each("section, input, th, footer", places)
    for text, num_rows in (("org/12", 10), ("7.png", 1), ("?", 0)):
        page.type(text)
        assert len(rows_of(page, "#items-table")) == num_rows
        assert page.each("section, input, th, footer", places) == before


def test_an_item_shows_its_text_and_every_answer(visit, panel_report):
    page = visit("panel")
    search(page, "items", "q17")
    page.click("#items-table .link")
    assert page.each("dialog[open] h2") == ["q17"]
    assert page.each(".own dd") == ['Is "17" a number,\nor not? https://example.org/17.png']
    _, label, _, votes, *_ = panel_report.items.filter(item="q17").row(0)
    rows = rows_of(page, "dialog")
    assert [row[0] for row in rows] == ["ann", "bo", "cy", "good", "poor"]
    assert [row[1] for row in rows].count(label) == votes == [row[2] for row in rows].count("")


def test_an_annotator_shows_their_matrix_and_disagreements(visit, example, example_report):
    page = visit("example")
    page.click("#summary .link")
    matrix = rows_of(page, "dialog .matrix")
    for _, consensus, given, _, share in example_report.confusion.filter(annotator="w07").rows():
        assert abs(int(matrix[consensus][1 + given]) - 100 * share) <= 0.5
    assert page.each("dialog .axis") == ["Answer given (%)", "Final label"]

    own = example.annotations.filter(annotator="w07").rename({"label": "answer"})
    differing = own.join(example_report.items, on="item").filter(
        pl.col("answer") != pl.col("label")
    )
    saved = pl.read_csv(page.download("dialog .save")[1])
    assert sorted(saved.rows()) == sorted(differing[saved.columns].rows())
    assert "gold" in saved["source"]

    page.click("dialog .table .link")
    answers = example.annotations.filter(item=saved["item"][0])["annotator", "label"]
    assert [(row[0], int(row[1])) for row in rows_of(page, "dialog")] == sorted(answers.rows())
    page.click("dialog .back")
    assert page.each("dialog[open] h2") == ["w07"]


def test_tags_show_as_ticks(visit, tags, tags_report):
    page = visit("tags")
    page.click("#annotators-table [data-name=a0]")
    rows = {row[0]: row[1:] for row in rows_of(page, "dialog .matrix")}
    assert set(rows) == {"sea", "sky", "tree", "road"}
    for _, label, consensus, given, _, share in tags_report.confusion.filter(annotator="a0").rows():
        assert abs(int(rows[label][2 * consensus + given]) - 100 * share) <= 0.5
    page.click("dialog .table .link")
    [item] = page.each("dialog h2")
    expected = {
        annotator: ", ".join(sorted(ticks.split("|"))) or "(nothing ticked)"
        for _, annotator, ticks in tags.filter(item=item).rows()
    }
    assert {row[0]: row[1] for row in rows_of(page, "dialog")} == expected


def test_the_keyboard_opens_and_closes_a_view(visit):
    page = visit("example")
    while not page.run("document.activeElement.matches('.link')"):
        page.press("Tab")
        assert page.run("document.activeElement !== document.body")
    page.press("Enter")
    assert page.each("dialog[open] h2") == ["w07"]
    page.press("Escape")
    assert (
        not page.each("dialog[open]") and page.run("document.activeElement.dataset.name") == "w07"
    )


@pytest.mark.parametrize("name", ["example", "hostile"])
def test_every_table_downloads_as_the_file_that_the_command_writes(visit, reports, name, tmp_path):
    reports[name].write_tables(tmp_path / "tables")
    page = visit(name)
    buttons = [f"#{box} .save" for box in page.each("main .table", "e.id")] + ["[data-saves]"]
    # Chromium allows a page ten downloads a second.
    saved = dict(map(page.download, buttons[:6])) | dict(map(visit(name).download, buttons[6:]))
    written = {path.name: path.read_bytes() for path in (tmp_path / "tables").iterdir()}
    assert saved == {name: text for name, text in written.items() if text.count(b"\n") > 1}


def test_a_notebook_frame_downloads_and_stays_on_the_page(visit, panel_report):
    page = visit(html=f"<body style='margin:0'>{panel_report._repr_html_()}")
    assert page.run("origin") == "null"
    page.click("nav a[href='#judges']")
    assert page.run("document.activeElement.id") == "judges"
    name, content = page.download("#judges-table .save")
    assert name == "judges.csv" and pl.read_csv(content).rows() == panel_report.judges.rows()


def test_a_question_opens_to_its_own_report(visit):
    answers = jaxcrowd.example()[0].with_columns(odd=pl.format("rest {}", pl.col("label") % 2))
    reports = jaxcrowd.report(answers, question="label,odd", method="majority_vote")
    page = visit(html=reports.html)
    page.context, _, frame = page.contexts[-3:]
    page.click("section:last-child summary")
    assert page.each("details", "e.open") == [False, True]
    page.context = frame
    shown = {row[0] for row in rows_of(page, "#annotators-table")}
    assert shown and shown <= set(answers["annotator"])
    assert set(page.each("#pooled tbody th", "e.title")) == set(answers["odd"])


def test_names_stay_text_and_gold_is_marked(visit, tmp_path):
    page = visit("hostile")
    assert {row[0] for row in rows_of(page, "#annotators-table")} == set(MARKUP)
    assert set(page.each("#pooled tbody th", "e.title")) == set(MARKUP)
    marks = {row[0]: row[-1] for row in rows_of(page, "#items-table")}
    assert marks == dict.fromkeys(MARKUP, "") | {MARKUP[0]: "goldnobody gave it"}
    assert "looks like a list" in page.each("#verdict .cautions")[0]
    page.click("#items-table .link")
    [item] = page.each("dialog h2")
    assert page.each(".own dt, .own dd") == ["<i>text", f"<a href=x>{item}</a>"]
    assert not page.each("img, :is(main, dialog) :is(b, script), [a], [src], a:not([href^='#'])")

    # The page writes this table itself, and must guard it as the command would.
    rows = [(item, *row[:2], row[2] or None) for row in rows_of(page, "dialog")]
    columns = ["item", "annotator", "answer", "difference"]
    writing.write_table(pl.DataFrame(rows, columns, orient="row"), tmp_path / "answers.csv")
    assert page.download("dialog .save")[1] == (tmp_path / "answers.csv").read_bytes()
    assert b",'=1+1," in (tmp_path / "answers.csv").read_bytes()


@pytest.mark.parametrize("name", ["example", "tags", "panel", "chance", "hostile"])
def test_nothing_is_cut_off_on_a_phone(visit, name):
    page = visit(name, width=390)
    # Only a matrix of long names may scroll, within its own box.
    page.run("document.querySelector('#pooled').remove()" * (name == "hostile"))
    assert page.run(CUT_OFF) == [] and page.run("document.documentElement.scrollWidth") <= 390
    assert not re.search("NaN|undefined|null", page.run("document.body.innerText"))
    page.click("#items-table .link")
    assert page.each("dialog[open]") and page.run(CUT_OFF) == []


def test_every_row_and_column_is_printed(visit, panel_report):
    page = visit("panel", width=700)  # A4 within its margins.
    search(page, "items", "q17")
    count_fn = """() => Object.fromEntries([...document.querySelectorAll(".table")]
      .map((e) => [e.id.replace("-table", ""), e.querySelectorAll("tbody tr").length]))"""
    page.run(f"addEventListener('beforeprint', () => (window.printed = ({count_fn})()))")
    pdf = base64.b64decode(page.call("Page.printToPDF")["data"])
    printed = page.run("printed")
    assert printed == {name: len(getattr(panel_report, name)) for name in printed}
    assert {"items", "doubtful", "judges", "annotators"} <= set(printed)
    assert len(re.findall(rb"/Type /Page\b", pdf)) >= sum(printed.values()) / 60
    assert len(rows_of(page, "#items-table")) == 10

    page.call("Emulation.setEmulatedMedia", media="print")
    page.run("dispatchEvent(new Event('beforeprint'))")
    cut_off, hidden = page.run(CUT_OFF), page.each(".frame", "e.scrollHeight - e.clientHeight")
    page.call("Emulation.setEmulatedMedia", media="")
    assert cut_off == [] and max(hidden) <= 1


def test_a_large_job_makes_a_small_document_that_holds_everything(visit, reports):
    page = visit("large")
    assert len(page.each("*", "0")) < 3000 and page.run("document.body.scrollWidth") <= 1140
    classes = page.each("#pooled tbody th")
    assert len(classes) == 12 and classes[:2] == ["41", "42"]
    search(page, "items", "4999")
    assert rows_of(page, "#items-table")[0][0] == "4999"
    assert len(pl.read_csv(page.download("#items-table .save")[1])) == 5000


def test_limits_are_stated_and_no_cut_table_is_offered(visit, panel_report, monkeypatch):
    monkeypatch.setattr(payload, "MAX_BYTES", 5000)
    monkeypatch.setattr(payload, "MAX_PRINTED", 8)
    page = visit(html=type(panel_report).html.func(panel_report))
    assert "200 rows, too many for a web page" in page.each("#items")[0]
    assert not page.each("#items .save")
    assert "stops after 8 of its 10 rows" in page.each("#agreement_by_pair-table")[0]
    page.click("#annotators-table .link")
    page.click("dialog .table .link")
    assert "too long" in page.each("dialog")[0] and len(rows_of(page, "dialog")) == 5


@pytest.mark.parametrize(("name", "width"), [("ratings", 1140), ("pairs", 390)])
def test_a_page_of_scores_has_a_ranking_and_every_answer(visit, reports, name, width):
    page, items = visit(name, width=width), reports[name].items
    assert page.each(".ranking .link")[:6] == items["item"].to_list()[:6]
    places = page.each(
        ".ranking i", "['--low', '--value', '--high'].map((p) => +e.style.getPropertyValue(p))"
    )
    assert (np.diff(places) >= 0).all() and (np.diff(places, axis=0)[:, 1] <= 0).all()
    assert np.min(places) >= 0 and np.max(places) <= 1
    assert not page.each("main img, main b, dialog img")
    assert width > 400 or not page.run(CUT_OFF)

    page.click(".ranking .link")
    assert page.each("dialog h3")[-1] == f"{items['num_answers'][0]} answers"
    page.press("Escape")
    page.click("#annotators-table .link")
    assert page.each("dialog[open] h2") == [MARKUP[1]]
    assert page.each("dialog h3") == [f"{reports[name].annotators['answers'][0]} answers"]
    assert (
        page.download("dialog .save")[1].count(b"\n") == reports[name].annotators["answers"][0] + 1
    )
