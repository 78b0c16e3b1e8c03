"""The kind `pairs`: an answer says which of two items is the better, or that they tie."""

from typing import Any

import numpy as np
import polars as pl

from jaxcrowd import pairwise
from jaxcrowd.errors import InputError
from jaxcrowd.io import names
from jaxcrowd.io.answers.pairs import PairReader
from jaxcrowd.io.jobs import Job
from jaxcrowd.io.notices import Caution, count, listing
from jaxcrowd.kinds.base import Request
from jaxcrowd.kinds.estimate import ANSWERS, NOTHING, SOURCES, Estimate, Evidence
from jaxcrowd.kinds.scores import ScoreKind, score_columns
from jaxcrowd.numerics.padding import pad_rows
from jaxcrowd.store.label_models import LabelModel, with_names_of

_NAMED_GROUPS = 4


class Pairs(PairReader, ScoreKind):
    title, flag = "pairwise", "--kind pairs"
    table_flags = ("--elo",)
    run = staticmethod(pairwise.run)

    @property
    def sections(self) -> Any:
        from jaxcrowd.kinds.pair_sections import PairSections

        return PairSections()

    def estimate(self, job: Job, method: str, evidence: Evidence, **options: Any) -> Estimate:
        method = "win_rate" if method == "majority_vote" else method
        return super().estimate(job, method, evidence, **{"expert": job.question.expert} | options)

    def table(self, estimate: Estimate, *, level: float, elo: bool, **_: Any) -> pl.DataFrame:
        """The best first, within each group of items that comparisons connect."""
        job, result = estimate.job, estimate.result
        if elo and not result.is_log_odds:
            raise InputError("win rates have no Elo scale; leave out --elo, or --method")
        scores = [result.score, *result.interval(level)]
        scores = [np.asarray(pairwise.elo(each)) for each in scores] if elo else scores
        is_ranked = result.component >= 0
        # An item of an earlier batch has no answers in this one.
        source = np.where(is_ranked & (estimate.sources == NOTHING), ANSWERS, estimate.sources)
        best, worst = result.rank_interval(level)
        places = {"rank": result.rank, "rank_best": best, "rank_worst": worst}
        places["group"] = result.component + 1
        blank = np.flatnonzero(~is_ranked)
        table = pl.DataFrame(
            score_columns(job.items, source, *scores)
            | {
                name: pl.Series(each).cast(int).scatter(blank, None)
                for name, each in places.items()
            }
            | {"num_answers": job.num_answers, "source": SOURCES.gather(source)}
        )
        return table.sort("group", "rank", nulls_last=True, maintain_order=True)

    def predictions(self, *columns: Any, **options: Any) -> pl.DataFrame:
        table = super().predictions(*columns, **options)
        rank = pl.col("score").rank("min", descending=True).cast(int).alias("rank")
        return table.insert_column(4, rank)

    def remarks(self, table: pl.DataFrame) -> list[str]:
        grouped = table.drop_nulls("group").group_by("group", maintain_order=True)
        groups = grouped.agg(pl.col("item").head(3), pl.len())
        if len(groups) < 2:
            return []
        named = [
            f"{number} has {count(size, 'item')} ({listing(items, limit=2)})"
            for number, items, size in groups.head(_NAMED_GROUPS).rows()
        ]
        return [
            Caution(
                f"the items fall into {len(groups):,} groups that were never compared with each "
                f"other, so each is ranked apart, and scores compare only within one: "
                f"{'; '.join(named)}{'; ...' * (len(groups) > _NAMED_GROUPS)}. The column 'group' "
                "tells them apart; a few comparisons between groups would join them"
            )
        ]

    @property
    def saved_methods(self) -> tuple[str, ...]:
        return self.methods

    def check_named(self, job: Job, flag: str) -> None:
        """A model of comparisons also keeps the items' scores."""

    def label_model(self, estimate: Estimate) -> LabelModel:
        job = estimate.job
        return LabelModel(estimate.result.model, job.annotators, job.classes, self.name, job.items)

    def estimate_later(
        self, job: Job, evidence: Evidence, model: LabelModel, *, update: bool, exact_labels: bool
    ) -> Estimate:
        """Ranks the model's items with the new ones."""
        state: Any = model.state
        assert model.items is not None
        job, annotator = with_names_of(job, "annotators", model.annotators)
        job, item = with_names_of(job, "items", model.items)
        if evidence.features is not None:
            evidence = Evidence(*(pad_rows(np.asarray(part), len(item)) for part in evidence))
        return self.with_history(job, evidence, state.reindex(annotator, item))

    def next_answers(self, estimate: Estimate, request: Request) -> pl.DataFrame:
        from jaxcrowd.active.pairs import next_pairs

        job = estimate.job
        prompts = job.question.prompts
        prompt = None if prompts is None else names.encode(prompts)[0]
        found = next_pairs(job.annotations, estimate.result, prompt=prompt, **request._asdict())
        nameless = np.flatnonzero(job.question.is_anonymous & (found.annotator == 0))
        return pl.DataFrame(
            {
                "left": job.items.gather(found.left),
                "right": job.items.gather(found.right),
                "annotator": job.annotators.gather(found.annotator).scatter(nameless, None),
                "gain": found.gain.astype(float).round(6),
            }
        )

    def with_room(self, job: Job) -> Job:
        return job

    def for_expert(self, job: Job) -> Job:
        from jaxcrowd.kinds.matchups import matchup_job

        return matchup_job(job)

    def tally(self, job: Job, share_of: object = None) -> Any:
        from jaxcrowd.kinds.matchups import WinTally

        if share_of is not None:
            self.check_table_flag("--share-of", job.classes)
        return WinTally(job)

    def task_type(self) -> Any:
        from jaxcrowd.autofit.score_tasks import PairTask

        return PairTask
