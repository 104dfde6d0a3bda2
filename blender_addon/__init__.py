"""Inktween for Blender: draws the inbetweens between two Grease Pencil keys."""

import bpy

_commands: list[object] = []


def _command(arguments: list[str]) -> int:
    """`blender --command inktween`, which is `inktween blend` unless it names another command."""
    from inktween import cli

    named = arguments and arguments[0] in cli.command_names()
    return cli.main(arguments if named else ["blend", *arguments])


def register() -> None:
    from inktween import host

    from . import properties, ui

    host.addon_package = __package__
    properties.register()
    ui.register()
    _commands.append(bpy.utils.register_cli_command("inktween", _command))


def unregister() -> None:
    from . import engine, properties, ui

    bpy.utils.unregister_cli_command(_commands.pop())
    ui.unregister()
    properties.unregister()
    engine.stop()
