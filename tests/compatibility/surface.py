"""The names that users' programs and files can rely on, in groups."""

import inspect
import re
import sqlite3
from collections import defaultdict
from contextlib import closing
from dataclasses import fields
from typing import get_args, get_type_hints

import click

import wringerx
from wringerx.api import keywords
from wringerx.bundled import bundled_folder
from wringerx.campaign.faults import AREAS, MODELS
from wringerx.campaign.file import _FAULT_KEYS, _HUNT_KEYS, _TOP_KEYS, ready_made
from wringerx.campaign.limits import SUBJECTS
from wringerx.chips.catalogue import chip_names
from wringerx.chips.models import model_names, peripheral_model
from wringerx.cli.commands import wringerx as top_command
from wringerx.cli.repl.interpreter import COMMANDS
from wringerx.cli.repl.manual import topics
from wringerx.lang.compiler import SPECIAL_FORMS
from wringerx.lang.libraries import _STANDARD_FILE
from wringerx.native.definitions import PRIMITIVES
from wringerx.pytest_plugin import Wringerx
from wringerx.session.settings import _CLAUSES
from wringerx.supply.parsing import _KEYS as SUPPLY_OPTIONS

# Their keys are names of variables, ports or outcomes.
_BY_NAME = {"last_writes", "differences", "scaled"}
_USERS_VALUES = {"values", "serial"}
_JSON_TYPES = {bool: "boolean", int: "number", float: "number", str: "string", list: "array"}
_LATE_IMPORTS = {"keywords": keywords, "wringerx": wringerx}


def _flags(command, name):
    yield (
        f"command {name}",
        [
            *(
                spelling + ("" if one.is_flag else "=") + "..." * one.multiple
                for one in command.params
                if isinstance(one, click.Option)
                for spelling in one.opts
            ),
            *getattr(command, "commands", ()),
        ],
    )
    for word, below in getattr(command, "commands", {}).items():
        yield from _flags(below, f"{name} {word}")


def _parameters(function):
    for one in inspect.signature(function).parameters.values():
        if one.kind is one.VAR_KEYWORD:
            for typed in get_args(get_type_hints(function, localns=_LATE_IMPORTS)[one.name]):
                yield from (f"{name}=" for name in typed.__annotations__)
        elif one.kind is one.VAR_POSITIONAL:
            yield "*"
        elif one.name != "self":
            yield one.name + "=" * (one.default is not one.empty)


def _python():
    yield "python wringerx", wringerx.__all__
    for name in wringerx.__all__:
        if inspect.isfunction(found := getattr(wringerx, name)):
            yield f"python {name}", _parameters(found)
        elif not issubclass(found, Exception):
            yield f"python {name}", [one.name for one in fields(found) if one.name[0] != "_"]
    for name, method in inspect.getmembers(Wringerx, inspect.isfunction):
        if name[0] != "_":
            yield f"pytest {name}", _parameters(method)


def _scheme():
    standard = _STANDARD_FILE.read_text(encoding="utf-8")
    defined = re.findall(r"^\(define \(?([^\s()]+)", standard, re.M)
    names = (*SPECIAL_FORMS, *PRIMITIVES, *defined)
    yield "scheme", [name for name in names if name[0] != "%"]
    yield "scheme in the manual", topics()
    yield "scheme firmware", _CLAUSES
    for folder in ("predicates", "injection"):
        for path in bundled_folder(folder).glob("*.scm"):
            text = path.read_text(encoding="utf-8")
            yield (
                f"scheme (wringerx {path.stem})",
                [
                    *" ".join(re.findall(r"\(export ([^()]*)\)", text)).split(),
                    *(f"event:{name}" for name in re.findall(r"\(define-event (\S+)", text)),
                    *(f"fault:{name}" for name in re.findall(r"\(define-fault \(([^\s)]+)", text)),
                ],
            )


def _choices():
    yield "repl", COMMANDS
    yield "chips", chip_names()
    yield "supply", SUPPLY_OPTIONS
    yield "toml campaign.toml", _TOP_KEYS
    yield "toml campaign.toml faults", _FAULT_KEYS
    yield "toml campaign.toml hunts", _HUNT_KEYS
    yield "toml campaign.toml limits", SUBJECTS
    yield "campaign areas", AREAS
    yield "campaign models", MODELS
    yield "campaign ready-made", ready_made()
    for machine in ("msp430", "arm", "avr"):
        for name in model_names(machine):
            model = peripheral_model(name)
            keys = (*model.registers, *model.vectors, *model.rates, *model.numbers)
            yield f"model {name}", [key.name for key in keys]


def _json_keys(value, group):
    if isinstance(value, list):
        for item in value:
            yield from _json_keys(item, group)
    elif isinstance(value, dict):
        for key, item in value.items():
            kind = "null" if item is None else _JSON_TYPES.get(type(item), "object")
            yield group, [f"{key}:{kind}"]
            if key in _BY_NAME and isinstance(item, dict):
                yield from _json_keys(list(item.values()), f"{group}.{key}.*")
            elif key not in _USERS_VALUES:
                yield from _json_keys(item, f"{group}.{key}")


def _of_runs(runs):
    for case, _, document in runs.results:
        command = re.match(r"campaign diff|\S+", case["run"])[0]
        yield from _json_keys(document, f"json {command}")
    yield from runs.toml_keys
    header = (runs.folder / "new.csv").read_text(encoding="utf-8-sig").splitlines()[0]
    yield "csv", [f"{n}:{name}" for n, name in enumerate(header.split(","))]
    with closing(sqlite3.connect(runs.folder / "new.db")) as store:
        for table in ("results", "hunts", "findings"):
            yield f"sql {table}", [row[1] for row in store.execute(f"PRAGMA table_info({table})")]


def surface(*all_runs):
    groups = defaultdict(set)
    parts = (
        _flags(top_command, "wringerx"),
        _python(),
        _scheme(),
        _choices(),
        *map(_of_runs, all_runs),
    )
    for part in parts:
        for group, names in part:
            groups[group].update(names)
    return groups
