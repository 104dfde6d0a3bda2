"""The `inktween` command. Each module of this package adds one command with `add_command`."""

from __future__ import annotations

import argparse
import importlib
import io
import pkgutil
import sys
from collections.abc import Collection, Sequence
from dataclasses import fields

from inktween.errors import InktweenError
from inktween.options import Options

FAILED, WRONG_USAGE, INTERRUPTED = 1, 2, 130


def add_options(parser: argparse.ArgumentParser, without: Collection[str] = ()) -> None:
    """One flag for each field of Options. A flag that is not given is None."""
    group = parser.add_argument_group("how inbetweens are made")
    for option in fields(Options):
        if option.name in without:
            continue
        choices = option.metadata.get("choices", {})
        sentences = [option.metadata["description"], *(f"{k}: {v}" for k, v in choices.items())]
        if option.default:
            sentences.append(f"Default: {option.default}")
        group.add_argument(
            f"--{option.name}",
            choices=list(choices) or None,
            help=". ".join(sentences).replace("%", "%%"),
        )


def given_options(args: argparse.Namespace) -> dict[str, str]:
    """The options that the command line names."""
    values = {option.name: getattr(args, option.name, None) for option in fields(Options)}
    return {name: value for name, value in values.items() if value is not None}


def options_from(args: argparse.Namespace) -> Options:
    return Options(**given_options(args))


def command_names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(__path__)]


def _report(error: Exception | str) -> None:
    print(f"inktween: {error}", file=sys.stderr)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and give its exit status: what its `run` returns, with None for success."""
    parser = argparse.ArgumentParser(
        prog="inktween", description="Draws the inbetweens between two keys."
    )
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    for name in command_names():
        importlib.import_module(f"{__name__}.{name}").add_command(commands)
    arguments = sys.argv[1:] if arguments is None else arguments
    if not arguments:
        parser.exit(WRONG_USAGE, parser.format_help())
    args = parser.parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):  # A log's encoding may lack a file name's letters.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return args.run(args) or 0
    except (InktweenError, OSError) as error:
        _report(error)
        return FAILED
    except KeyboardInterrupt:
        _report("interrupted")
        return INTERRUPTED
