"""What a column's name says about its role."""

import functools
import re
from collections.abc import Iterable
from typing import Literal

Role = Literal["item", "annotator", "label", "value", "gold"]

# Each role's usual names, in tiers: a name in an earlier tier wins without a question.
_TIERS: dict[Role, tuple[str, ...]] = {
    "item": (
        "item task instance example sample unit datapoint",
        "id uid uuid key idx index qid no nr number",
        "question object subject document doc record case image img file filename filepath path "
        "url imageurl imagepath audio video clip song tweet post text sentence prompt query pair",
    ),
    "annotator": (
        "annotator worker rater judge labeler labeller coder reviewer grader assessor contributor "
        "annotatedby labeledby labelledby completedby",
        "evaluator user expert participant respondent observer voter performer turker tagger",
        "model llm source author person who",
    ),
    "label": (
        "label answer annotation verdict judgment judgement vote tag",
        "class classe category categorie response choice rating score sentiment value prediction "
        "decision grade result output classification diagnosis code",
    ),
    "value": ("value present ispresent presence applies selected checked", "answer vote response"),
    "gold": (
        "gold golden goldlabel goldanswer truth groundtruth gt true truelabel trueclass ytrue "
        "correctanswer correctlabel expected expectedlabel reference target",
    ),
}
_RANKS = {
    role: {word: rank for rank, tier in enumerate(tiers) for word in tier.split()}
    for role, tiers in _TIERS.items()
}
_ASIDE = re.compile(
    r"(^|\s)(time|timestamp|date|datetime|created|updated|duration|seconds|latency|comment|note|"
    r"remark|reason|reasoning|rationale|explanation|justification|confidence|conf|probability|"
    r"prob|status|batch|split|weight|cost|token|unnamed)s?(\s|$)"
)


def words_of(name: str) -> list[str]:
    name = re.sub(r" \(\d+\)$", "", name)
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


@functools.lru_cache(maxsize=4096)
def rank(name: str, role: Role) -> int | None:
    """How surely `name` names `role`: 0 is surest, and None is not at all.

    >>> rank("Item ID", "item"), rank("id", "item"), rank("Item ID", "label")
    (0, 1, None)
    """
    words, ranks = words_of(name), _RANKS[role]
    joined = "".join(words)
    for spelling in (joined, joined.removesuffix("s")):
        if spelling in ranks:
            return ranks[spelling]
    stem = re.sub(r"(id|name|idx|index|number|no|email)$", "", joined)
    if stem in ranks:
        # `question_id` is as sure as `item`, but `annotation_id` numbers the rows.
        if role == "label":
            return None if stem in ("annotation", "answer", "response", "result") else 1
        return 0 if role == "item" and stem not in ("id", "record") else ranks[stem]
    if role == "label" and words and rank(name, "gold") is None and not is_aside(name):
        return 2 if ranks.get(words[-1].removesuffix("s")) == 0 else None
    return None


def is_aside(name: str) -> bool:
    """Whether the column is a remark on an answer, or a frame's index."""
    words = " ".join(words_of(name))
    return not words or bool(_ASIDE.search(words))


def is_score(name: str) -> bool:
    """Whether the name is like `score` or `overall_rating`, and not that of gold or of a remark."""
    words = words_of(name)
    is_own = not is_aside(name) and all(rank(word, "gold") is None for word in words)
    return is_own and words[-1].removesuffix("s") in ("score", "rating", "star", "grade", "likert")


def is_known(name: str) -> bool:
    return any(rank(name, role) == 0 for role in _TIERS) or name.casefold() == "id"


def is_header(cells: Iterable[str]) -> bool:
    """Whether a row names at least two of the item, the annotator and the label."""
    short = [cell.strip() for cell in cells if len(cell) < 40 and not re.search("[,;\t|]|:$", cell)]
    if len(short) > 1000:
        return False
    short = [re.sub(r"^ASSIGNMENT:|(?<=^Answer)\..*|(?<=^OUTPUT):.*", "", cell) for cell in short]
    sure: tuple[Role, ...] = ("item", "annotator", "label")
    return sum(any(rank(cell, role) in (0, 1) for cell in short) for role in sure) >= 2
