"""What a column's name says about its role."""

import functools
import re
from collections.abc import Iterable
from typing import Literal

Role = Literal["item", "annotator", "label", "value", "gold"]
KEY_ROLES: tuple[Role, ...] = ("item", "annotator", "label")

# Columns of our own: the name of each row's file or sheet, and of the list that its answer was in.
FILE, LIST = "@file", "@list"

# Each role's usual names, in tiers: a name in an earlier tier wins without a question.
_TIERS: dict[Role, tuple[str, ...]] = {
    "item": (
        "item task instance example sample unit datapoint",
        "id uid uuid key idx index qid no nr number",
        "question object subject document doc record case image img file filename filepath path "
        "url imageurl imagepath audio video clip song tweet post text sentence prompt query pair "
        "utterance passage paragraph article headline snippet stimulus photo picture",
    ),
    "annotator": (
        "annotator worker rater judge labeler labeller coder reviewer grader assessor contributor "
        "annotatedby labeledby labelledby completedby ratedby codedby judgemodel "
        "evaluatormodel gradermodel annotatormodel judgellm",
        "evaluator reader user expert participant respondent observer voter performer "
        "turker turk tagger",
        "model llm source author person who by",
    ),
    "label": (
        "label answer annotation verdict judgment judgement vote tag",
        "class classe category categorie response choice rating score sentiment value prediction "
        "decision grade result output classification diagnosis code val",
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
# With an id, these number the rows.
_NUMBERED = ["annotation", "answer", "response", "result", "classification", "vote", "rating"]
_NUMBERED += ["judgment", "judgement", "prediction", "output", "decision"]
_RESULT = (
    r"majority|maj|mv|plurality|consensus|final|adjudicat\w+|aggregated?|agg|agreed|resolved|"
    r"reconciled|gold|golden|truth|summary|mode|hard|merged|combined|results|"
    r"clean|aggre|worse|worst|any|unanimous"
)
_FILLER = (
    r"flag|labels?|votes?|voted|answers?|class|score|rating|standard|decision|code|annotations?"
)
_TALLY = re.compile(
    r"\b(totals?|sum|counts?|counter|tally|mean|average|avg|median|std|sd|min|max|entropy|agreement|pct|percent)\b|"
    r"^(n|num|number of|votes) \w|\w votes$"
)
_ANSWERS = re.compile(
    r"\b(annotation|answer|label|vote|rating|judge?ment|response|score|verdict|grade|judge|"
    r"annotator|rater|worker|coder|assessment|prediction)s?$|\breviews$"
)
_REMARK = re.compile(
    r"\b(comment|feedback|note|remark|reason|reasoning|rationale|explanation|justification|"
    r"kommentar|(an|be)merkung|commentaire|remarque|comentario)s? ?\d*$"
)
_PERSONAL = re.compile(
    r"^(age|gender|sex|education|country|nationality|ethnicity|consent|prolific pid)( \w+)?$|"
    r"\byour (age|gender|sex|native|first language|highest|country|ethnic)|how old are you|"
    r"\b(i|you) (consent|agree to)|attention check|years of experience"
)
_QUESTION = re.compile(
    r"(question|aspect|criteri(on|a)|dimension|attribute|metric|facet|rubric|variable|field|"
    r"property|measure|trait|subtask|(task|label|annotation|question)type)(name|key|id)?|taskname|"
    r"rubricitem"
)
_SURE_RUN = "run|seed|resample|repeat|repetition|replicate|replica|rep"
RUN = rf"(?:{_SURE_RUN}|sample|trial|iteration|draw)"


def words_of(name: str) -> list[str]:
    name = re.sub(r" \(\d+\)$", "", name)
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


@functools.lru_cache(maxsize=1 << 16)
def rank(name: str, role: Role) -> int | None:
    """How surely `name` names `role`: 0 is surest, and None is not at all.

    >>> rank("Item ID", "item"), rank("id", "item"), rank("Item ID", "label")
    (0, 1, None)
    """
    if name in (FILE, LIST):
        return None
    words, ranks = words_of(name), _RANKS[role]
    joined = "".join(words)
    for spelling in (joined, joined.removesuffix("s")):
        if spelling in ranks:
            return ranks[spelling]
    stem = re.sub(r"(ids?|name|idx|index|number|no|email)$", "", joined)
    if stem in ranks:
        # `question_id` is as sure as `item`, but `annotation_id` numbers the rows.
        if role == "label":
            return None if stem in _NUMBERED else 1
        return 0 if role == "item" and stem not in ("id", "record") else ranks[stem]
    if role == "annotator" and "." in name and (last := rank(name.rpartition(".")[2], role)) != 2:
        return last
    if role == "label" and words and rank(name, "gold") is None and not is_aside(name):
        return 2 if ranks.get(words[-1].removesuffix("s")) == 0 else None
    return None


def is_named(name: str, role: Role) -> bool:
    """Whether the name is one of the role's usual ones, and not a vague one such as `source`."""
    return rank(name, role) in (0, 1)


def is_aside(name: str) -> bool:
    """Whether the column is a remark on an answer, or a frame's index."""
    words = " ".join(words_of(name))
    is_key = words in ("comment id", "note id")  # Comments are what many crowds label.
    return not words or name == FILE or (bool(_ASIDE.search(words)) and not is_key)


def is_result(name: str) -> bool:
    """Whether the name is that of gold, or of something worked out from the answers."""
    words = [word for word in words_of(name) if not re.fullmatch(_FILLER, word)]
    is_derived = bool(words) and all(re.fullmatch(_RESULT, word) for word in words)
    return is_derived or rank(name, "gold") is not None


def is_tally(name: str) -> bool:
    """Whether the name is like `n_spam` or `mean`: that of a number about the answers."""
    return bool(_TALLY.search(" ".join(words_of(name))))


def is_answers(name: str) -> bool:
    """Whether the name is like `annotations` or `judges`: that of several answers on one item."""
    is_named = bool(_ANSWERS.search(" ".join(words_of(name))))
    return is_named and not any(map(is_result, [name, *words_of(name)]))


def is_plural(name: str) -> bool:
    return bool(re.search(r"[^s]s$|list$", "".join(words_of(name))))


def is_remark(name: str) -> bool:
    """Whether an answer under this name is free text. Narrower than `is_aside`."""
    return bool(_REMARK.search(" ".join(words_of(name))))


def is_run(name: str) -> bool:
    """Whether the name is that of the number of a judge's run."""
    return bool(
        re.fullmatch(
            rf"({RUN}|epoch|rollout|generation)(id|idx|index|no|num|number|nr)?",
            "".join(words_of(name)),
        )
    )


def is_surely_run(name: str) -> bool:
    return bool(re.match(_SURE_RUN, name.casefold()))


def is_personal(name: str) -> bool:
    """Whether a survey's question, by its name or text, is about the respondent."""
    return bool(_PERSONAL.search(" ".join(words_of(name))))


def is_question(name: str) -> bool:
    """Whether the name is that of a column that says which question was answered."""
    return name == LIST or bool(_QUESTION.fullmatch("".join(words_of(name))))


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
    return sum(any(rank(cell, role) in (0, 1) for cell in short) for role in KEY_ROLES) >= 2
