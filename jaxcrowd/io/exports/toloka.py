"""Toloka's results."""

from jaxcrowd.io.exports.base import Export
from jaxcrowd.io.table import Table


class Toloka(Export):
    tool = "Toloka"
    item_id, annotator_id = "ASSIGNMENT:task_id", "ASSIGNMENT:worker_id"
    item_prefix, label_prefix = "INPUT:", "OUTPUT:"
    status_columns = ("ASSIGNMENT:status",)

    def control_columns(self, table: Table, label: str) -> list[str]:
        known = label.replace("OUTPUT:", "GOLDEN:")
        return [known] if label.startswith("OUTPUT:") and known in table.frame.columns else []
