"""Checking that the values a config.json gave to a model's configs are of the types that these declare."""

import dataclasses
import types
from pathlib import Path
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from torch import nn

from seqkit.errors import InputError
from seqkit.folder.model import CONFIG


def check_config_types(model: nn.Module, folder: Path) -> None:
    """A wrong size fails against the weights. Any other wrong value would fail only inside a kernel."""
    waiting = [getattr(module, "config", None) for module in model.modules()]
    while waiting:
        if not dataclasses.is_dataclass(config := waiting.pop()):
            continue
        for name, hint in get_type_hints(type(config)).items():
            waiting.append(value := getattr(config, name))
            if not _fits(value, hint):
                raise InputError(f"{folder / CONFIG} is damaged or not supported ({name} is {value!r:.40}).")


def _fits(value: Any, hint: Any) -> bool:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, types.UnionType):
        return any(_fits(value, member) for member in arguments)
    if origin is Literal:
        return value in arguments
    if origin:
        return not isinstance(value, list | tuple) or all(_fits(item, arguments[0]) for item in value)
    return isinstance(value, {float: int | float, bool: int}.get(hint, hint))
