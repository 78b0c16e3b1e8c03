"""One small simulated crowd, which the tests of layouts and exports write in many ways."""

import csv
import io
import json
import random
import zipfile

from jaxcrowd.kinds.reading import Opened

CLASSES = ["cat", "dog", "fox"]
PEOPLE = ["ann", "bo", "cy"]
ITEMS = [f"k{n}" for n in range(24)]
TEXTS = {item: f"A picture that was taken on day {n} of the trip" for n, item in enumerate(ITEMS)}


def _answers(seed, classes):
    rng = random.Random(seed)
    truth = {item: rng.choice(classes) for item in ITEMS}
    return {
        item: {who: truth[item] if rng.random() < 0.75 else rng.choice(classes) for who in PEOPLE}
        for item in ITEMS
    }


PET, SIZE, STARS = _answers(0, CLASSES), _answers(1, ["big", "small"]), _answers(2, [1, 2, 3, 4, 5])
ROWS = [(item, who, said) for item, answers in PET.items() for who, said in answers.items()]
VOTES = {item: list(answers.values()) for item, answers in PET.items()}
VOTE = {item: max(sorted(votes), key=votes.count) for item, votes in VOTES.items()}


def as_csv(records, **options):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(k for r in records for k in r)), **options)
    writer.writeheader()
    writer.writerows(records)
    return text.getvalue()


def as_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def as_zip(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def jobs_of(source, **options):
    return {job.question.name: job for job in Opened(source, options).jobs()}


def answers_of(job):
    """`{item: {annotator: answer}}`"""
    a, found = job.annotations, {}
    names = zip(job.items.gather(a.item), job.annotators.gather(a.annotator), strict=True)
    for number, (item, who) in enumerate(names):
        found.setdefault(item, {})[who] = job.kind.spelled(a, job.classes, number)
    return found


def votes_of(job):
    return {item: sorted(answers.values()) for item, answers in answers_of(job).items()}


def sorted_votes(answers):
    return {item: sorted(each.values()) for item, each in answers.items()}
