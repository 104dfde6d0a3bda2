"""`inktween filler`: what `inktween blend` starts for each job. Help does not list it."""

from __future__ import annotations

import argparse


def add_command(subparsers: argparse._SubParsersAction) -> None:
    subparsers.add_parser("filler").set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from inktween.batch.filler import serve

    serve()
