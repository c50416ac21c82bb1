"""``fastsr demo``."""

import click

from fastsr.cli import options, scores


@click.command()
@click.argument("folder", required=False, metavar="[DIR]")
@options.combine(options.force, options.workers, options.as_json, options.verbosity)
def demo(folder: str | None, force: bool, workers: int | None, as_json: bool) -> None:
    """Ingest, train, apply and evaluate, on built-in scenes.

    The scenes are synthetic, and nothing is downloaded. Everything goes into DIR, by default fastsr-demo.
    """
    from fastsr.api.demo import demo

    result = demo(folder, force=force, workers=workers)
    wrote = f"{result.picture} and {result.report}. The scenes are synthetic: real ones are harder"
    scores.print_scores(result.evaluation, as_json, wrote)
