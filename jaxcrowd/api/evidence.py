"""The features that count as evidence beside a job's answers."""

import os

from jaxcrowd.errors import InputError
from jaxcrowd.features.tables import attach, read_features, usable
from jaxcrowd.io.formats.sources import Source, is_path
from jaxcrowd.io.jobs import Job
from jaxcrowd.kinds.estimate import Evidence


def with_evidence(job: Job, features: Source) -> tuple[Job, Evidence]:
    """The job with the items that have only features added, and the features in its order."""
    if features is None:
        return job, Evidence()
    if is_path(features) and os.path.isdir(features):
        raise InputError(
            f"{features} is a folder. Only `fit` learns from images; here, pass their embeddings "
            "as a table or an .npy file"
        )
    table = read_features(features, item=job.item_column, encoding=job.encoding, limits=job.limits)
    job, values, has_features = attach(job, usable(table))
    return job, Evidence(values, has_features)
