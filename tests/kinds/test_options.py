from pathlib import Path

import pytest

import jaxcrowd
from jaxcrowd.cli import main

INPUTS = Path(__file__).parents[1] / "io" / "inputs"


@pytest.mark.parametrize("verb", [["aggregate"], ["suggest", "--budget", "3"], ["report", "-o-"]])
def test_multilabel_is_kind_tags(verb, capsys):
    outputs = []
    for flags in (["--multilabel"], ["--kind", "tags"], ["--kind=tags", "--multilabel"]):
        assert main([*verb, str(INPUTS / "tags.csv"), *flags]) == 0
        outputs.append(capsys.readouterr())
    assert outputs[0] == outputs[1] == outputs[2] and outputs[0].out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "boxes"}, "--kind is one of 'choice', 'tags'"),
        ({"kind": "choice", "multilabel": True}, "--multilabel means --kind tags"),
        ({"kind": "tags", "method": "glad"}, "or pass --kind choice"),
        ({"kind": "tags", "method": "cria_v", "model": "crowd.model"}, "leave out --model"),
    ],
)
def test_options_that_do_not_fit_the_kind_are_refused(options, message):
    with pytest.raises(jaxcrowd.InputError, match=message):
        jaxcrowd.aggregate(INPUTS / "clean.csv", **options)
