"""Prints docs/commands.md from the commands themselves. `make docs` saves it."""

import dataclasses
import inspect
from collections.abc import Iterator

import click

from newsvec import settings
from newsvec.cli import main

INTRODUCTION = """# Commands and settings

<!-- Made by `make docs` from newsvec/cli and newsvec/settings.py. Edit those instead. -->

Every option can also be set in the environment: `--window-hours` is `NEWSVEC_WINDOW_HOURS`. The
command line wins. Times are in UTC unless they carry an offset. A command exits with 0 on success,
1 after a one-line error, and 2 if it was called wrongly.
"""

GROUPS = {
    group.__name__.removesuffix("Settings"): group
    for group in vars(settings).values()
    if dataclasses.is_dataclass(group)
}


def option_table(options: list[click.Option]) -> Iterator[str]:
    """Yield the lines of a table of options."""
    yield from ("| Option | Default | Meaning |", "|---|---|---|")
    for option in options:
        value = "" if option.is_flag else " " + option.make_metavar(click.Context(main))
        meaning, _, stated = (option.help or "").partition("  [default: ")
        known = option.to_info_dict()["default"]
        known = "`, `".join(known) if option.multiple and known else known
        default = stated.rstrip("]") or (
            "" if known in (None, ()) or option.is_flag else f"`{known}`"
        )
        cells = f"`{option.opts[0]}{value.removesuffix(' RANGE')}`", default, meaning
        yield f"| {' | '.join(cell.replace('|', ', ') for cell in cells)} |"
    yield ""


def lines() -> Iterator[str]:
    """Yield the page: each command with its own options, and then the shared groups."""
    yield INTRODUCTION
    shared: dict[str, list[click.Option]] = {}
    for name, command in main.commands.items():
        options = {p.name: p for p in command.params if isinstance(p, click.Option)}
        pieces = command.collect_usage_pieces(click.Context(command))[1:]
        yield f"## `{' '.join(['newsvec', name, *pieces])}`\n"
        yield inspect.cleandoc(command.help or "").replace("\b\n", "") + "\n"
        links = []
        for title, group in GROUPS.items():
            helps = {field.name: field.metadata["help"] for field in settings.declared(group)}
            if all(key in options and options[key].help == helps[key] for key in helps):
                shared[title] = [options.pop(key) for key in helps]
                links.append(f"[{title.lower()}](#{title.lower()}-settings)")
        if options:
            yield from option_table(list(options.values()))
        if links:
            yield f"Settings: {', '.join(links)}.\n"
    for title, group in GROUPS.items():
        yield f"## {title} settings\n\n{inspect.getdoc(group)}\n"
        yield from option_table(shared[title])


def page() -> str:
    """Return the whole page."""
    return "\n".join(lines())


if __name__ == "__main__":
    print(page(), end="")
