"""The `newsvec` command.

Commands import what they need when they run, so that `--help` and `status` start at once.
"""

import io
import sys
from typing import Any

import click

from newsvec.cli import (
    demo,
    evaluate,
    export,
    forget,
    queries,
    read,
    reembed,
    serve,
    status,
    train,
    worker,
    writing,
)
from newsvec.cli.terminal import printable
from newsvec.errors import NewsvecError


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except NewsvecError as error:
            raise click.ClickException(printable(str(error))) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="newsvec")
def main() -> None:
    """Embed the news as it arrives, and find the articles that report the same event.

    Start with `newsvec demo`. Every option can also be set as NEWSVEC_<OPTION>.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # headlines come in scripts that a locale may lack


main.add_command(demo.demo)
main.add_command(writing.run)
main.add_command(writing.replay)
main.add_command(reembed.reembed)
main.add_command(forget.forget)
main.add_command(read.read)
main.add_command(export.export)
main.add_command(export.export_entities)
main.add_command(queries.search)
main.add_command(queries.trends)
main.add_command(queries.topics)
main.add_command(queries.entity)
main.add_command(queries.news_map)
main.add_command(serve.serve)
main.add_command(status.status)
main.add_command(evaluate.evaluate)
main.add_command(train.train)
main.add_command(worker.worker)
