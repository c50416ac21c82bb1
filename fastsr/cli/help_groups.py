"""Help that lists the few options which a newcomer needs, and then the rest under headings."""

from collections.abc import Callable
from typing import Any

import click

BRIEF = "fastsr.brief_help"


def heading(title: str, *options: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """A decorator that adds these options to a command, and lists them under the title in its help."""

    def decorate(function: Any) -> Any:
        for option in reversed(options):
            known = len(getattr(function, "__click_params__", ()))
            for added in option(function).__click_params__[known:]:
                added.heading = title
        return function

    return decorate


def _show_brief_help(ctx: click.Context, option: click.Parameter, given: bool) -> None:
    if given and not ctx.resilient_parsing:
        ctx.meta[BRIEF] = True
        click.echo(ctx.get_help())
        ctx.exit()


class HeadedCommand(click.Command):
    """A command whose ``-h`` shows the options that are under no heading, and whose ``--help`` shows all."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        brief = click.Option(
            ["-h"],
            is_flag=True,
            is_eager=True,
            expose_value=False,
            callback=_show_brief_help,
            help="Show the main options. --help shows them all.",
        )
        self.params.append(brief)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Main options": []}
        for option in self.params:
            if isinstance(option, click.Option) and (record := option.get_help_record(ctx)):
                sections.setdefault(getattr(option, "heading", "Main options"), []).append(record)
        titles = ["Main options"] if ctx.meta.get(BRIEF) else list(sections)
        for title in titles:
            with formatter.section(title):
                formatter.write_dl(sections[title])
