"""The burst detector as a store holds it."""

from newsvec.models.bursts.detector import BurstDetector, Watching
from newsvec.models.bursts.history import Tally
from newsvec.streams.storage import state
from newsvec.streams.storage.stores.base import Changes, Store, load, require
from newsvec.streams.storage.stores.codec import pack


def read_detector(store: Store) -> BurstDetector:
    """Return the detector as it was last saved, or a new one."""
    detector = BurstDetector(load(store, state.BURSTS, Watching) or Watching())
    for key in store.keys(state.COVERAGE):
        feed, hour = key.removeprefix(state.COVERAGE).split("/")
        detector.histories[feed].hours[int(hour)] = require(store, key, Tally)
    return detector


def detector_removal(store: Store) -> Changes:
    """Return what makes the detector start again, with no history."""
    return dict.fromkeys([state.BURSTS, *store.keys(state.COVERAGE)])


def detector_changes(detector: BurstDetector) -> Changes:
    """Return what saves the detector, with only the hours that changed since the last call."""
    changes: Changes = {state.BURSTS: pack(detector.watching)}
    for feed, history in detector.histories.items():
        for hour in sorted(history.changed):
            tally = history.hours.get(hour)
            changes[f"{state.COVERAGE}{feed}/{hour}"] = pack(tally) if tally else None
        history.changed.clear()
    return changes
