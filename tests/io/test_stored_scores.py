"""Files of format 2 for ratings and pairs: `aggregate` on each example job, with its gold."""

from pathlib import Path

import polars as pl
import pytest

import jaxcrowd

pytestmark = pytest.mark.filterwarnings("ignore::jaxcrowd.CrowdWarning")
FOLDER = Path(__file__).parent


def test_a_model_of_ratings_keeps_its_raters():
    later = pl.DataFrame({"item": ["a", "b"], "annotator": ["harsh", "lenient"], "rating": [3, 3]})
    result = jaxcrowd.aggregate(later, model=FOLDER / "label_model_v2_rating.safetensors")
    assert result.labels.to_list() == pytest.approx([3.6, 2.4], abs=0.1)


def test_a_model_of_pairs_keeps_its_ranking_and_its_judges():
    later = pl.DataFrame({"judge": "steady_1", "left": ["new"], "right": "cedar", "winner": "tie"})
    result = jaxcrowd.aggregate(later, model=FOLDER / "label_model_v2_pairs.safetensors")
    assert len(result.items) == 7 and result.items[-2:] == ["elm", "fir"]
    assert result.annotators.filter(pl.col("side_bias") > 1)["annotator"].to_list() == ["leftward"]
