"""The full report of CrowdFlower, later Figure Eight and Appen."""

import re

from jaxcrowd.io.exports.base import Export, present, varying
from jaxcrowd.io.schema import Schema
from jaxcrowd.io.table import Table


class CrowdFlower(Export):
    tool = "CrowdFlower"
    item_id, annotator_id = "_unit_id", "_worker_id"
    status_columns, flagged_as = ("_tainted",), "rejected"

    def recognises(self, table: Table) -> bool:
        return set(table.frame.columns) >= {self.item_id, self.annotator_id}

    def data_columns(self, table: Table) -> list[str]:
        return [c for c in table.frame.columns if not re.search(r"^_|^orig_|_gold(_reason)?$", c)]

    def label_candidates(self, table: Table, schema: Schema) -> list[str]:
        fields, item = self.data_columns(table), present(table, self.item_id) or schema.item
        tested = [field for field in fields if f"{field}_gold" in schema.columns]
        return tested or varying(table, item, fields) or fields

    def answer_columns(self, table: Table, schema: Schema) -> list[str]:
        return varying(table, present(table, self.item_id) or schema.item, self.data_columns(table))

    def control_columns(self, table: Table, label: str) -> list[str]:
        known = f"{label}_gold"
        return [known, *present(table, "_golden")] if known in table.frame.columns else []
