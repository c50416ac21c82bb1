"""The command line. A command's module imports only click until the command runs, to keep --help quick."""

import io
import sys
from importlib import import_module
from typing import Any

import click

from fastsr.errors import FastsrError
from fastsr.version import VERSION

COMMANDS = (
    "demo",
    "ingest",
    "train",
    "calibrate",
    "apply",
    "evaluate",
    "crossval",
    "simulate",
    "info",
    "show",
)


class Commands(click.Group):
    """Lists the commands in the order of use, and turns a user's mistake into a plain message."""

    def main(self, *arguments: Any, **keywords: Any) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                # On Windows, a pipe or a file would get a code page that lacks most letters.
                stream.reconfigure(
                    encoding="utf-8" if sys.platform == "win32" else None, errors="backslashreplace"
                )
        # click would take a pattern of scenes for one of files. Commands expand their own.
        keywords["windows_expand_args"] = False
        return super().main(*arguments, **keywords)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (FastsrError, OSError) as error:
            raise click.ClickException(str(error)) from error
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(130)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(VERSION, prog_name="fastsr")
def main() -> None:
    """Turn camera responses into spectra, by regression. Start with `fastsr demo`."""


for _name in COMMANDS:
    main.add_command(getattr(import_module(f"fastsr.cli.{_name}"), _name))
