import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from jaxcrowd import CrowdClassifier, InputError

pytestmark = pytest.mark.optimised


def test_clone_in_a_pipeline_with_a_matrix(job):
    answers = job.matrix.copy()
    answers[::7, 0] = -1
    pipeline = clone(make_pipeline(StandardScaler(), CrowdClassifier(missing=-1)))
    pipeline.fit(job.values[:60], answers)
    assert pipeline.classes_.tolist() == [0, 1, 2]
    assert pipeline.score(job.values[60:], job.truth[60:]) > 0.95
    predicted = pipeline.predict(job.values[:60])
    agreement = (answers == predicted[:, None])[answers >= 0].mean()
    assert pipeline.score(job.values[:60], answers) == pytest.approx(agreement)
    copy = pickle.loads(pickle.dumps(pipeline))
    np.testing.assert_array_equal(copy.predict(job.values[:60]), predicted)


def test_a_long_table_names_rows_by_the_index_and_columns_match_by_name(job):
    frame = pd.DataFrame(job.values, [f"i{n}" for n in range(260)], ["id", "label", "c", "d"])
    answers = pd.DataFrame(job.answers.to_dict(as_series=False))
    model = CrowdClassifier().fit(frame[:60][::-1], answers)
    assert model.feature_names_in_.tolist() == ["id", "label", "c", "d"]
    assert np.mean(model.predict(frame[60:].iloc[:, ::-1]) == job.test_labels) > 0.95


@pytest.mark.parametrize("options", [{"kind": "tags"}, {"multilabel": True}])
def test_tags_are_predicted_as_zeros_and_ones(tagged, options):
    answers, values, tags = tagged
    model = clone(CrowdClassifier(**options)).fit(values[:60], answers)
    predicted = model.predict(values[60:])
    assert predicted.dtype == int
    assert np.mean(predicted == tags[60:]) > 0.95
    assert model.score(values[60:], tags[60:]) == (predicted == tags[60:]).all(1).mean()


def test_misuse_is_named(job):
    with pytest.raises(NotFittedError):
        CrowdClassifier().predict(job.values)
    with pytest.raises(InputError, match="260 rows and y has 60"):
        CrowdClassifier().fit(job.values, job.matrix)
    with pytest.raises(InputError, match="'item' of X are text"):
        CrowdClassifier().fit(job.train, job.matrix)


def test_only_the_estimator_imports_scikit_learn():
    code = "import sys, jaxcrowd; jaxcrowd.fit; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
