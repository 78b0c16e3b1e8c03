"""The kinds of answer. Each joins its reading, its models, its result table and its report."""

from jaxcrowd.kinds.lookup import check_method, check_model, check_offered, kind_named, kind_of
from jaxcrowd.kinds.reading import read_job

__all__ = ["check_method", "check_model", "check_offered", "kind_named", "kind_of", "read_job"]
