"""The kinds of answer and their label models, by name. Each is imported when it is first used.

This module imports nothing, so that `--help` can list them without loading JAX.
"""

KINDS = {
    "choice": "jaxcrowd.kinds.choice:Choice",
    "tags": "jaxcrowd.kinds.tags:Tags",
}
