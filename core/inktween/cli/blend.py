"""`inktween blend`: fill the gaps of .blend files."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

from inktween.cli import FAILED, add_options, given_options
from inktween.errors import InktweenError


def add_command(subparsers: argparse._SubParsersAction) -> None:
    parser = subparsers.add_parser(
        "blend",
        help="fill the gaps of .blend files",
        description="Fills every gap of every unlocked, visible Grease Pencil layer. "
        "A setting that is not given is the one stored in the file.",
    )
    parser.set_defaults(run=run)
    add = parser.add_argument
    add("inputs", metavar="IN", nargs="+", type=Path, help="a .blend file, or a folder of them")
    add("-o", "--out", type=Path, help="a .blend file for one input, or else a folder")
    add("--overwrite-input", action="store_true", help="allow a result to replace its own input")
    add("--step", type=int, help="frames for each drawing: 1 is on ones, 2 on twos")
    add("--cycle", action=argparse.BooleanOptionalAction, help="also go from last key to first")
    add_options(parser)

    add = parser.add_argument_group("which gaps").add_argument
    add("--object", metavar="NAME", action="append", help="only this object; may be repeated")
    add("--layer", metavar="NAME", action="append", help="only this layer; may be repeated")
    add(
        "--frames", metavar=("START", "END"), nargs=2, type=int, help="only gaps that reach in here"
    )

    batch = parser.add_argument_group("batches")
    add, where = batch.add_argument, batch.add_mutually_exclusive_group().add_argument
    add("--dry-run", action="store_true", help="list the gaps, and fill none")
    add("--report", metavar="FILE", type=Path, help="write what became of each gap, as JSON")
    add("--force", action="store_true", help="replace results that are up to date or were edited")
    where("-j", "--jobs", metavar="N", type=int, default=1, help="files to fill at once")
    where("--scheduler", metavar="ADDRESS", help="send the files to this Dask scheduler's workers")


def _check(args: argparse.Namespace) -> None:
    if args.out is None and not args.dry_run:
        raise InktweenError("say where the results go with -o, or use --dry-run")
    for name in ("jobs", "step"):
        if (value := getattr(args, name)) is not None and value < 1:
            raise InktweenError(f"--{name} must be 1 or more, not {value}")
    if args.frames and args.frames[0] > args.frames[1]:
        raise InktweenError("--frames {} {} ends before it starts".format(*args.frames))
    if args.report and args.report.suffix.lower() == ".blend":
        raise InktweenError(f"{args.report}: the report is JSON, and cannot be a .blend file")


def _given(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def run(args: argparse.Namespace) -> int:
    from inktween.batch.journal import Journal
    from inktween.batch.runner import Batch
    from inktween.batch.tasks import Task, check_inputs_are_safe, find_files, is_folder
    from inktween.files import writable_folder

    _check(args)
    overrides = _given({**given_options(args), "step": args.step, "cycle": args.cycle})
    if overrides.get("weights"):
        overrides["weights"] = str(Path(overrides["weights"]).absolute())
    filters = _given({"objects": args.object, "layers": args.layer, "frames": args.frames})
    files = find_files(args.inputs, args.out)
    check_inputs_are_safe(files, in_place=args.overwrite_input)
    tasks = [
        Task(str(source), None if args.dry_run else str(target), overrides, filters)
        for source, target in files.items()
    ]
    journal = None
    if not args.dry_run and is_folder(args.inputs, args.out):
        writable_folder(args.out)
        journal = Journal(args.out)
    if args.report:
        writable_folder(args.report.parent)
    batch = Batch(tasks, journal)
    try:
        batch.run(args.jobs, args.scheduler, force=args.force)
    finally:
        if args.report:
            batch.write_report(args.report)
    return FAILED if batch.failures else 0
