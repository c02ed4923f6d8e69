"""From a settings class to its flags and help, and from flags back to settings."""

import argparse
import inspect
from dataclasses import MISSING, fields
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from seqkit.errors import InputError
from seqkit.settings.base import Option, Settings, options
from seqkit.settings.help import field_help
from seqkit.settings.parsing import parse_value, read_yaml, suggestion
from seqkit.settings.training import DURATIONS

S = TypeVar("S", bound=Settings)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")


def parse_flags(program: str, settings: type[S], arguments: list[str]) -> S:
    """Build settings from the defaults, then --config, then the other flags."""
    known = options(settings)
    required = [f.name for f in fields(settings) if f.default is MISSING and f.default_factory is MISSING]
    parser = _parser(program, settings, required)
    parsed, unknown = parser.parse_known_args([_dashed(argument) for argument in arguments])
    if flag := next((argument.partition("=")[0] for argument in unknown if argument.startswith("-")), None):
        flags = ["--config", *(option.flag for option in known.values())]
        flags += [_negated(option) for option in known.values() if getattr(settings, option.name, 0) is True]
        raise InputError(f"There is no flag {flag}. {suggestion(flag, flags)}")
    if unknown and "words" in known:
        parsed.words = [*getattr(parsed, "words", []), *unknown]
    elif unknown:
        parser.error(f"{unknown[0]!r} belongs to no flag")

    given = vars(parsed)
    values = read_yaml(given.pop("config"), settings) if "config" in given else {}
    if any(name in given for name in DURATIONS):  # --minutes replaces the file's epochs.
        values = {name: value for name, value in values.items() if name not in DURATIONS}
    values |= {name: parse_value(known[name], text) for name, text in given.items()}
    if missing := [known[name].flag for name in required if name not in values]:
        parser.error(f"{' and '.join(missing)} must be given")
    return settings(**values)


def _dashed(argument: str) -> str:
    """Accept --under_score=value, which is how a W&B sweep passes settings."""
    flag, equals, value = argument.partition("=")
    return flag.replace("_", "-") + equals + value if flag.startswith("--") else argument


def _negated(option: Option) -> str:
    return "--no-" + option.flag.removeprefix("--")


def _metavar(option: Option) -> str:
    if option.choices:
        return "|".join(option.choices)
    if option.or_text:
        return "NAME"
    names = {int: "N", float: "X", Path: "PATH", bool: "true|false"}
    return names.get(option.type, option.name.rpartition("_")[2].upper())


def _parser(program: str, settings: type[Settings], required: list[str]) -> _Parser:
    known = options(settings)
    usage = [f"{known[name].flag} {_metavar(known[name])}{'...' * known[name].many}" for name in required]
    parser = _Parser(
        prog=program,
        usage=" ".join([program, *usage, "[options]"]),
        description=inspect.getdoc(settings),
        argument_default=argparse.SUPPRESS,
        allow_abbrev=False,  # A new flag would change what an abbreviation in someone's script means.
    )
    needed = parser.add_argument_group("required, here or in --config")
    main = parser.add_argument_group("settings")
    wandb = parser.add_argument_group("Weights & Biases")
    parser.add_argument("--config", metavar="FILE.yaml", help="Read settings from a file. Flags override it.")
    for name, text in field_help(settings).items():
        option, default = known[name], getattr(settings, name, None)
        if default is not None and option.type is not bool:
            text += f" Default: {default}."
        if option.limits:
            text += f" Range: {option.limits}."
        group = needed if name in required else wandb if name.startswith("wandb") else main
        details: dict[str, Any] = {"metavar": _metavar(option), "help": text.replace("%", "%%")}
        if option.many:
            details |= {"nargs": "+", "action": "extend"}
        if option.type is bool:
            details |= {"nargs": "?", "const": "true"}
        group.add_argument(option.flag, **details)
        if option.type is bool:
            opposite = f"Turn off {option.flag}, which is on by default." if default else argparse.SUPPRESS
            group.add_argument(
                _negated(option), dest=name, action="store_const", const="false", help=opposite
            )
    return parser
