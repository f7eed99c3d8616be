"""The pipeline's settings as a store holds them: each value that the user has given."""

from typing import Any

from newsvec.settings import PipelineSettings, declared
from newsvec.streams.storage import state
from newsvec.streams.storage.stores.base import Changes, Store, load
from newsvec.streams.storage.stores.codec import pack


def stored_settings(store: Store, settings: PipelineSettings | None = None) -> PipelineSettings:
    """Return the settings in force: those given in `settings`, else the stored, else defaults."""
    values: dict[str, Any] = {}
    if window_hours := state.read_progress(store).window_hours:
        values["window_hours"] = window_hours
    for field in declared(PipelineSettings):
        if (value := load(store, state.SETTINGS + field.name, type(field.default))) is not None:
            values[field.name] = value
    if learning := load(store, state.LEARNING, state.Learning):
        values["period"] = learning.period_length
    values |= settings.given() if settings else {}
    return PipelineSettings(**values, explicit=frozenset(values))


def settings_changes(store: Store, settings: PipelineSettings) -> Changes:
    """Return what stores the given settings. The period is fixed once there is a model."""
    given = settings.given()
    if store.get(state.LEARNING):
        given.pop("period", None)
    return {state.SETTINGS + name: pack(value) for name, value in given.items()}
