"""Errors that a user can act on. Any other exception is a bug."""


class NewsvecError(Exception):
    """A problem whose message says, in one line, what is wrong and what to do."""


class InputError(NewsvecError):
    """A file or an argument cannot be used."""


class NotFoundError(InputError):
    """An article, a story or a saga is unknown, or no longer kept."""


class StorageError(NewsvecError):
    """The data folder, Kafka or Redis cannot be read or written as it is."""


class FellBehindError(StorageError):
    """Retention removed records that a reader had not yet read."""


class LostRecordsError(StorageError):
    """Records that were published are gone, and retention did not remove them."""


class MissingStateError(StorageError):
    """Stored state is not there: it was lost, is not yet written, or has just been replaced."""


class RefusedError(StorageError):
    """Kafka will not do what was asked, and waiting does not mend that."""


class UnavailableError(StorageError):
    """Kafka or Redis cannot be reached just now. Workers wait, and try again."""
