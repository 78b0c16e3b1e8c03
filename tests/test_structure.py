import re
import tomllib
from pathlib import Path

import jaxcrowd


def source_lines():
    root = Path(jaxcrowd.__file__).parent
    for path in sorted(root.rglob("*")):
        if path.suffix in (".py", ".html", ".js") and "configs" not in path.parts:
            for line in path.read_text("utf-8").splitlines():
                yield path.relative_to(root).as_posix(), line


def test_few_lines_outside_kinds_ask_for_the_kind():
    asks = re.compile(
        r"(\b(if|not|and|or|else) |\* ?)[\w.\[\"]*multilabel\b(?![.\w])"
        r"|isinstance\(.*Annotations"
        r"|[=!]= ?\"(choice|tags)\"|\bkind(\.name)? ([=!]=|is) "
    )
    found = [(p, line) for p, line in source_lines() if asks.search(line) and "kinds/" not in p]
    assert len(found) <= 10, found


def test_a_class_name_means_one_thing():
    names = [m[1] for _, line in source_lines() if (m := re.match(r"class ([A-Z]\w*)", line))]
    assert sorted({name for name in names if names.count(name) > 1}) == []


def test_the_table_of_layers_is_the_import_contract():
    root = Path(__file__).parent.parent
    contract = tomllib.loads((root / "pyproject.toml").read_text())["tool"]["importlinter"]
    layers = contract["contracts"][0]
    rows = re.findall(
        r"^\| (`.*?) \|", (root / "docs/api.md").read_text("utf-8").split("## Layers")[1], re.M
    )
    assert layers["exhaustive"]
    assert [re.findall(r"\w+", row) for row in rows] == [
        re.findall(r"\w+", layer) for layer in reversed(layers["layers"])
    ]
