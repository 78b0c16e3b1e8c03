import json
import os
import select
import shutil
import subprocess
import warnings
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import jaxcrowd


@pytest.fixture(scope="session")
def inputs():
    return Path(__file__).parents[1] / "io" / "inputs"


@pytest.fixture(scope="session")
def example():
    return jaxcrowd.example()


@pytest.fixture(scope="session")
def example_report(example):
    return jaxcrowd.report(example.annotations, gold=example.gold)


@pytest.fixture(scope="session")
def tags():
    """A simulated multi-label job. `a0` ticks at random, `a1` never, and `a2` copies `a3`.

    The others take "sea" for "sky" now and then.
    """
    rng = np.random.default_rng(0)
    classes = np.array(["sea", "sky", "tree", "road"])
    truth = rng.random((150, 1, 4)) < 0.3
    ticks = truth ^ (rng.random((150, 10, 4)) < 0.1)
    mixed_up = truth[..., 0] & ~truth[..., 1] & (rng.random((150, 10)) < 0.2)
    ticks[mixed_up, :2] = False, True
    ticks[:, 0], ticks[:, 1], ticks[:, 2] = rng.random((150, 4)) < 0.3, False, ticks[:, 3]
    rows = [
        (f"i{item}", f"a{annotator}", "|".join(classes[ticks[item, annotator]]))
        for item, annotator in np.argwhere(rng.random((150, 10)) < 0.8)
    ]
    return pl.DataFrame(rows, schema=["item", "annotator", "labels"], orient="row")


@pytest.fixture(scope="session")
def tags_report(tags):
    return jaxcrowd.report(tags, multilabel=True)


@pytest.fixture(scope="session")
def chance_report():
    """A simulated crowd of guessers, of whom 0 copies 1."""
    answers = np.random.default_rng(0).integers(2, size=(200, 8))
    answers[:, 0] = answers[:, 1]
    return jaxcrowd.report(answers, method="majority_vote")


@pytest.fixture(scope="session")
def panel_report():
    """Three simulated humans, a judge that is as good as they are, and one that is not."""
    rng = np.random.default_rng(0)
    errors = {"ann": 0.1, "bo": 0.1, "cy": 0.1, "good": 0.03, "poor": 0.4}
    truth = rng.random(200) < 0.5
    rows = [
        (f"q{item}", name, "pass" if truth[item] ^ (rng.random() < error) else "fail")
        for item in range(200)
        for name, error in errors.items()
    ]
    answers = pl.DataFrame(rows, schema=["item", "annotator", "label"], orient="row")
    texts = [f'Is "{n}" a number,\nor not? https://example.org/{n}.png' for n in range(200)]
    items = pl.DataFrame({"item": [f"q{n}" for n in range(200)], "text": texts})
    return jaxcrowd.report(answers, items=items, humans="ann,bo,cy", method="majority_vote")


@pytest.fixture(autouse=True)
def numerical_warnings_fail():
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        warnings.simplefilter("ignore", jaxcrowd.CrowdWarning)
        yield


CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--remote-debugging-pipe",
    # A sandboxed frame then shares its page's process, where one session can reach it.
    "--disable-site-isolation-trials",
    "--disable-features=IsolateSandboxedIframes",
    *["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0),
]


class Chromium:
    """One tab of a headless Chromium, driven over a pipe by the DevTools protocol."""

    def __init__(self, folder):
        self.folder, self.events, self._unread, self._sent = folder, [], b"", 0
        self._session = self.context = None
        command = [CHROMIUM, *FLAGS, f"--user-data-dir={folder / 'profile'}", "about:blank"]
        # Chromium reads the protocol from descriptor 3, and writes it to 4.
        shell = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh"]
        self.process = subprocess.Popen(
            shell + command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
        )
        saving = {"behavior": "allowAndName", "downloadPath": str(folder), "eventsEnabled": True}
        self.call("Browser.setDownloadBehavior", **saving)
        tab = self.call("Target.createTarget", url="about:blank")["targetId"]
        self._session = self.call("Target.attachToTarget", targetId=tab, flatten=True)["sessionId"]
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def close(self):
        with self.process:
            self.process.stdin.close()  # Chromium ends with its pipe.
            self.process.wait(timeout=60)

    def _wait_for(self, wanted_fn):
        while not (found := list(filter(wanted_fn, self.events))):
            assert select.select([self.process.stdout], [], [], 120)[0], "Chromium is silent"
            chunk = self.process.stdout.read(1 << 20)
            assert chunk, "Chromium has ended"
            *messages, self._unread = (self._unread + chunk).split(b"\0")
            self.events += map(json.loads, messages)
        self.events.remove(found[0])
        return found[0]

    def event(self, method, **params):
        def wanted(event):
            return event.get("method") == method and params.items() <= event["params"].items()

        return self._wait_for(wanted)["params"]

    def call(self, method, **params):
        self._sent += 1
        message = {"id": self._sent, "method": method, "params": params}
        message |= {"sessionId": self._session} if self._session else {}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        reply = self._wait_for(lambda event: event.get("id") == self._sent)
        assert "error" not in reply, reply
        return reply["result"]

    def run(self, script):
        """The value of a script, in the innermost frame."""
        options = {"contextId": self.context, "returnByValue": True, "awaitPromise": True}
        reply = self.call("Runtime.evaluate", expression=script, **options)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def open(self, path, *, width=1140, height=800, scripts=True):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        self.call("Emulation.setScriptExecutionDisabled", value=not scripts)
        self.events = [e for e in self.events if e.get("method") != "Page.loadEventFired"]
        self.call("Page.navigate", url=path.as_uri())
        self.event("Page.loadEventFired")
        made = [e for e in self.events if e.get("method") == "Runtime.executionContextCreated"]
        self.contexts = [event["params"]["context"]["id"] for event in made]
        self.context = self.contexts[-1]
        if scripts:
            self.run("loaded")

    def each(self, selector, expression="e.textContent"):
        found = f"document.querySelectorAll({json.dumps(selector)})"
        return self.run(f"[...{found}].map((e) => {expression})")

    def click(self, selector):
        """With the mouse, so that whatever is hidden or covered cannot be clicked."""
        place = self.run(
            f"""{{const e = document.querySelector({json.dumps(selector)});
            e.scrollIntoView({{block: "center"}});
            const box = e.getBoundingClientRect();
            ({{x: box.x + box.width / 2, y: box.y + box.height / 2}})}}"""
        )
        for step in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=step, button="left", clickCount=1, **place)

    def press(self, key):
        code, text = {"Tab": (9, ""), "Enter": (13, "\r"), "Escape": (27, "")}[key]
        for step in ("keyDown", "keyUp"):
            keys = {"key": key, "windowsVirtualKeyCode": code, "text": text}
            self.call("Input.dispatchKeyEvent", type=step, **keys)

    def type(self, text):
        self.call("Input.insertText", text=text)

    def download(self, selector):
        """The name and the bytes of the file that a click saves."""
        self.click(selector)
        begun = self.event("Browser.downloadWillBegin")
        self.event("Browser.downloadProgress", guid=begun["guid"], state="completed")
        return begun["suggestedFilename"], (self.folder / begun["guid"]).read_bytes()


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    if CHROMIUM is None or os.name != "posix":
        pytest.skip("needs chromium on PATH")
    browser = Chromium(tmp_path_factory.mktemp("chromium"))
    yield browser
    browser.close()
