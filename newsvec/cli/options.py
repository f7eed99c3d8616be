"""Turns the classes in `newsvec.settings` into command-line options."""

import dataclasses
import functools
from collections.abc import Callable
from contextlib import closing
from datetime import datetime
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, get_args, get_origin

import click

from newsvec.settings import (
    ClusterSettings,
    FolderSettings,
    PipelineSettings,
    ServerSettings,
    declared,
)

Command = Callable[..., None]


class Time(click.ParamType):
    """A time, spelled in any way that a replayed file may spell it, or as an age such as 7d."""

    name = "time"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        from newsvec.streams.inputs.parsing.times import parse_time_or_age

        try:
            return parse_time_or_age(value)
        except ValueError as error:
            self.fail(str(error), param, ctx)


def option(name: str, *names: str, **attributes: Any) -> Callable[[Command], Command]:
    """Like `click.option`, and also read from the variable `NEWSVEC_<OPTION>`."""
    variable = "NEWSVEC_" + name.removeprefix("--").replace("-", "_").upper()
    return click.option(name, *names, envvar=variable, show_default=True, **attributes)


def settings(**groups: type[Any]) -> Callable[[Command], Command]:
    """Give a command one option for each field of each group, and pass it the groups by keyword."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_groups(**values: Any) -> None:
            built = {keyword: _build(group, values) for keyword, group in groups.items()}
            command(**values, **built)

        decorated: Command = with_groups
        for field in reversed([f for group in groups.values() for f in declared(group)]):
            decorated = option(
                "--" + field.name.replace("_", "-"),
                default=field.default,
                help=field.metadata["help"],
                is_flag=field.type is bool,
                multiple=get_origin(field.type) is tuple,
                type=_click_type(field.type, field.metadata["bounds"]),
            )(decorated)
        return decorated

    return decorate


def _build(group: type[Any], values: dict[str, Any]) -> Any:
    """Make a group of settings from its options, which are taken out of `values`."""
    ours = {field.name: values.pop(field.name) for field in declared(group)}
    if group is PipelineSettings:
        ours["explicit"] = frozenset(filter(_is_given, ours))
    return group(**ours)


def _is_given(name: str) -> bool:
    source = click.get_current_context().get_parameter_source(name)
    return source is not click.core.ParameterSource.DEFAULT


def connected(command: Command) -> Command:
    """Give a command the options that name a deployment, and pass it that as `connection`."""

    @settings(folder=FolderSettings, cluster=ClusterSettings)
    @functools.wraps(command)
    def with_connection(folder: FolderSettings, cluster: ClusterSettings, **values: Any) -> None:
        from newsvec.streams.storage.connection import connect

        with connect(folder, cluster) as connection:
            command(connection=connection, **values)

    return with_connection


def queried(command: Command) -> Command:
    """Like `connected`, but pass the command the deployment's read API as `news`."""

    @connected
    @functools.wraps(command)
    def with_news(connection: Any, **values: Any) -> None:
        from newsvec.threads import tune_process

        tune_process()
        from newsvec.query.news import News

        with closing(News(connection)) as news:
            command(news=news, **values)

    return with_news


watchlists_option = option(
    "--watchlists",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Raise alerts for the watches in this TOML file; see docs/dashboard.md.",
)

json_option = option("--json", "as_json", is_flag=True, help="Print one JSON object.")


def free_port_by_default(server: ServerSettings) -> ServerSettings:
    """Leave the default port to a dashboard that someone is looking at."""
    if _is_given("host") or _is_given("port"):
        return server
    return dataclasses.replace(server, port=0)


def _click_type(kind: Any, bounds: dict[str, Any]) -> Any:
    if isinstance(kind, UnionType):
        (kind,) = set(get_args(kind)) - {NoneType}
    if get_origin(kind) is tuple:
        kind = get_args(kind)[0]
    if get_origin(kind) is Literal:
        return click.Choice(get_args(kind), case_sensitive=False)
    if bounds:
        return (click.IntRange if kind is int else click.FloatRange)(**bounds)
    return {datetime: Time(), Path: click.Path(path_type=Path)}.get(kind, kind)
