"""What a user can see of the installed jaxcrowd, as JSON values, through public names alone.

`record.py` stores these observations at a release, and the tests repeat them on today's code.
"""

import argparse
import contextlib
import dataclasses
import importlib
import inspect
import io
import json
import pkgutil
import typing
from pathlib import Path
from unittest import mock

import numpy as np
import polars as pl

import jaxcrowd
from jaxcrowd import cli

MODULES = ("active", "aggregation", "learning", "losses", "metrics", "multilabel", "numerics")
REPORT_TABLES = ("annotators", "confusion", "copiers", "classes", "confused", "doubtful", "changed")
# What Flax and scikit-learn add to a subclass is theirs to change.
INJECTED = ("parent", "name", "scope", "set_score_request")
KINDS = {"choice": {}, "tags": {"multilabel": True}}


def parameters(fn):
    """A signature as a list such as `["a", "b=1", "*", "c=None"]`, with typed options spelt out."""
    words = []
    for each in inspect.signature(fn).parameters.values():
        if inspect.isclass(fn) and each.name in INJECTED:
            continue
        if each.kind >= each.KEYWORD_ONLY and "*" not in words:
            words.append("*")
        if each.kind == each.VAR_KEYWORD:
            typed = typing.get_origin(each.annotation) is typing.Unpack
            options = typing.get_args(each.annotation)[0].__annotations__ if typed else ()
            words += [f"{name}=..." for name in options] or ["**"]
        elif each.kind == each.VAR_POSITIONAL:
            words.append("*args")
        elif each.default is each.empty:
            words.append(each.name)
        else:
            words.append(f"{each.name}={getattr(each.default, '__name__', repr(each.default))}")
    return words


def fields(cls):
    if dataclasses.is_dataclass(cls):
        return [f.name for f in dataclasses.fields(cls) if f.name not in INJECTED]
    return list(getattr(cls, "_fields", ()))


def attributes(value):
    """The public attributes of a class or an instance, but for those that a library supplies."""
    cls = value if inspect.isclass(value) else type(value)
    bases = [base for base in cls.__mro__ if not base.__module__.startswith("jaxcrowd")]
    inherited = {*INJECTED, *(name for base in bases for name in dir(base))}
    names = (set(dir(value)) - inherited) | set(fields(cls))
    return sorted(name for name in names if not name.startswith("_"))


def public_objects():
    """Each public name, and as `f()` the unnamed class that an array function returns."""
    found = {name: getattr(jaxcrowd, name) for name in jaxcrowd.__all__}
    for module_name in MODULES:
        module = importlib.import_module(f"jaxcrowd.{module_name}")
        found |= {f"{module_name}.{name}": getattr(module, name) for name in module.__all__}
    networks = importlib.import_module("jaxcrowd.learning.networks")
    found |= {f"learning.networks.{n}": getattr(networks, n) for n in ("MLP", "CNN", "VGG16")}
    for name, value in list(found.items()):
        returned = getattr(value, "__annotations__", {}).get("return")
        if "." in name and fields(returned) and not any(returned is v for v in found.values()):
            found[f"{name}()"] = returned
    found["learning.train().model"] = typing.get_type_hints(found["learning.Trained"])["model"]
    return found


def interface(results):
    """Names, members, fields and signatures. `results` are instances that the verbs returned."""
    objects = public_objects()
    seen = {"members": {"jaxcrowd": list(objects)}, "fields": {}, "signatures": {}}
    for name, value in (objects | results).items():
        if name.endswith(("METHODS", "STRATEGIES")):
            seen["members"][name] = list(value)
        elif inspect.isclass(value) and issubclass(value, Exception):
            seen["members"][name] = [base.__name__ for base in value.__mro__]
        elif inspect.isclass(value) or name in results:
            cls = value if inspect.isclass(value) else type(value)
            seen["members"][name] = attributes(value)
            if name not in results or issubclass(cls, tuple):
                seen["fields"][name] = fields(cls)
            if "(" not in name and name != "Classifier":  # Users never construct those.
                seen["signatures"][name] = parameters(cls)
            for member in attributes(cls):
                if callable(method := getattr(cls, member, None)) and inspect.isroutine(method):
                    seen["signatures"][f"{name}.{member}"] = parameters(method)
        elif callable(value) and typing.get_origin(value) is None:
            seen["signatures"][name] = parameters(value)
    return seen


def command(main_fn, *words):
    """The exit status, standard output and standard error of a command, run in this process."""
    out, err = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            status = main_fn([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code
    out.seek(0)
    return status or 0, out.read(), err.getvalue()


def succeed(main_fn, *words):
    status, out, err = command(main_fn, *words)
    assert status == 0, err
    return out


def verb_flags(*verb):
    """Each spelling of a verb's flags, and its positional arguments by number."""
    with mock.patch.object(argparse.ArgumentParser, "print_help", autospec=True) as print_help:
        succeed(cli.main, *verb, "--help")
    flags, position = {}, 0
    for action in print_help.call_args.args[0]._actions:
        position += not action.option_strings
        about = {
            "same_as": action.option_strings[-1] if len(action.option_strings) > 1 else None,
            "nargs": action.nargs,
            "default": None if action.nargs == 0 or not action.option_strings else action.default,
            "choices": action.choices and list(action.choices),
            "type": "int" if action.type is int else None,
            "repeatable": isinstance(action, argparse._AppendAction) or None,
            "required": (action.required and bool(action.option_strings)) or None,
        }
        for name in action.option_strings or [f"argument {position}"]:
            flags[name] = {key: value for key, value in about.items() if value not in (None, name)}
    return flags


def flags(verbs):
    words = {"jaxcrowd": []} | {verb: [verb] for verb in verbs}
    return {f"{n} {flag}": about for n in words for flag, about in verb_flags(*words[n]).items()}


def script(name):
    return importlib.import_module(name).main


def dotted(tree, prefix=""):
    """`{dotted key: leaf}` of nested dicts; a list of dicts is represented by its first."""
    if isinstance(tree, list) and tree and isinstance(tree[0], dict):
        tree = tree[0]
    if not isinstance(tree, dict) or not tree:
        return {prefix[:-1]: tree}
    return {k: v for key in tree for k, v in dotted(tree[key], f"{prefix}{key}.").items()}


def config_keys():
    package = importlib.import_module("jaxcrowd.configs")
    names = [module.name for module in pkgutil.iter_modules(package.__path__)]
    modules = {name: importlib.import_module(f"jaxcrowd.configs.{name}") for name in names}
    return {
        name: sorted(dotted(module.get_config().to_dict()))
        for name, module in modules.items()
        if hasattr(module, "get_config")
    }


def json_keys(workdir):
    """The keys of each JSON file of an experiment. Those of its config are observed apart."""
    return {
        path.relative_to(workdir).as_posix(): sorted(
            {"config" if key.startswith("config.") else key for key in dotted(read_json(path))}
        )
        for path in sorted(workdir.rglob("*.json"))
    }


def read_json(path):
    return json.loads(Path(path).read_text(encoding="utf-8"))


def typed(frame):
    return [f"{name}:{dtype.base_type()}" for name, dtype in frame.schema.items()]


def verb_outputs(release, kind):
    """The typed columns of every table on one kind of answer, and the objects that hold them."""
    answers, features = release / f"{kind}.csv", release / "features.csv"
    options = KINDS[kind] | {"method": "majority_vote"}
    model = release / f"classifier_{kind}.safetensors"
    labels = jaxcrowd.aggregate(answers, **options)
    report = jaxcrowd.report(answers, **options)
    tables = {
        "aggregate": labels.table,
        "aggregate.annotators": labels.annotators,
        "aggregate probabilities": jaxcrowd.aggregate(answers, probabilities=True, **options).table,
        "aggregate features": jaxcrowd.aggregate(answers, features=features, **options).table,
        "predict": jaxcrowd.predict(model, features),
        "predict probabilities": jaxcrowd.predict(model, features, probabilities=True),
        "suggest": jaxcrowd.suggest(answers, budget=3, **options),
        **{f"report.{name}": getattr(report, name) for name in REPORT_TABLES},
    }
    results = {f"aggregate({kind})": labels, f"report({kind})": report}
    return {f"{kind} {name}": typed(table) for name, table in tables.items()}, results


def command_outputs(release, kind, scratch):
    """The header of each CSV that the command writes."""
    job = [release / f"{kind}.csv", "--method=majority_vote", *(f"--{f}" for f in KINDS[kind])]
    model = [release / f"classifier_{kind}.safetensors", "--features", release / "features.csv"]
    succeed(cli.main, "report", *job, "-o", scratch / "report.html", "--tables", scratch / kind)
    texts = {
        "aggregate": succeed(cli.main, "aggregate", *job),
        "suggest": succeed(cli.main, "suggest", *job, "--budget=3"),
        "predict": succeed(cli.main, "predict", *model),
        **{
            f"report {path.name}": path.read_text("utf-8")
            for path in sorted((scratch / kind).iterdir())
        },
    }
    return {
        f"{kind} command {name}": text.splitlines()[0].split(",") for name, text in texts.items()
    }


def outputs(release, scratch):
    """The columns of every verb, and the objects that the verbs return."""
    example = jaxcrowd.example(scratch / "example")
    columns = {f"example.{name}": typed(frame)[:3] for name, frame in example._asdict().items()}
    for path in sorted((scratch / "example").iterdir()):
        columns[f"example {path.name}"] = pl.read_csv(path, n_rows=0).columns[:3]
    results = {"example()": example}
    for kind in KINDS:
        tables, objects = verb_outputs(release, kind)
        columns |= tables | command_outputs(release, kind, scratch)
        results |= objects
    results["aggregate(choice).model"] = results["aggregate(choice)"].model
    results["load_classifier()"] = jaxcrowd.load_classifier(release / "classifier_tags.safetensors")
    return columns, results


def numbers(array):
    return np.asarray(array, float).round(5).tolist()


def classifier_results(path):
    model = jaxcrowd.load_classifier(path)
    return {
        "classes": model.classes,
        "estimated_accuracy": numbers(model.estimated_accuracy),
        "candidates": [each["candidate"] for each in model.candidates],
        "scores": numbers(
            [[c["weight"], c["answer_loss"], c["estimate"]] for c in model.candidates]
        ),
        "probabilities": numbers(model.predict_proba(path.parent / "features.csv")[-4:]),
    }


def label_model_results(path, scratch):
    """A later batch under the saved model, while updating it, and under the updated model."""
    later = path.parent / "choice_later.csv"
    applied = jaxcrowd.aggregate(later, model=path)
    updated = jaxcrowd.aggregate(later, model=path, update=True)
    updated.model.save(scratch / "updated.safetensors")
    again = jaxcrowd.aggregate(later, model=scratch / "updated.safetensors")
    runs = {"applied": applied, "updating": updated, "updated": again}
    return {"classes": applied.classes} | {n: numbers(r.probabilities[:3]) for n, r in runs.items()}


def experiment_results(workdir):
    methods = read_json(workdir / "results.json")["methods"]
    keys = ("test_accuracy", "train_loss", "curve_accuracy")
    return {f"{name}.{key}": numbers(methods[name][key]) for name in methods for key in keys}
