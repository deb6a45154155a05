"""PEP 249's exceptions. One that stands for an error of lochan's has that as its `__cause__`."""

from collections.abc import Iterator
from contextlib import contextmanager

import lochan


class Warning(Exception):
    """Never raised. Warnings go to the logger `lochan`."""


class Error(lochan.Error):
    """The base of the errors of this module."""


class InterfaceError(Error):
    """The connection or the cursor is closed."""


class DatabaseError(Error):
    """A statement failed."""


class DataError(DatabaseError):
    """Stored data cannot be read as what it should be."""


class OperationalError(DatabaseError):
    """The store or the catalog failed or refused, or another writer got in the way."""


class CommitUnknownError(OperationalError, lochan.CommitUnknownError):
    """The write may be visible. After any other error, the statement has published nothing."""


class IntegrityError(DatabaseError):
    """Never raised. A row that a table refuses gives a ProgrammingError."""


class InternalError(DatabaseError):
    """Never raised."""


class ProgrammingError(DatabaseError):
    """The statement or one of its values is wrong, or a table is missing or exists already."""


class NotSupportedError(DatabaseError):
    """The request is valid, but lochan lacks the feature."""


_TRANSLATIONS: dict[type[lochan.Error], type[Error]] = {
    lochan.InvalidArgumentError: ProgrammingError,
    lochan.NotFoundError: ProgrammingError,
    lochan.AlreadyExistsError: ProgrammingError,
    lochan.UnsupportedError: NotSupportedError,
    lochan.CorruptError: DataError,
    lochan.CommitUnknownError: CommitUnknownError,
}


@contextmanager
def translating_errors() -> Iterator[None]:
    try:
        yield
    except Error:
        raise
    except lochan.Error as failure:
        raise _TRANSLATIONS.get(type(failure), OperationalError)(str(failure)) from failure
