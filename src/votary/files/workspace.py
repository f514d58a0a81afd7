"""A private DuckDB database and a temporary folder, to which it spills what memory cannot hold."""

import glob
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from itertools import chain, count, pairwise
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any, TypeVar

import duckdb

from votary.arrays import Array, as_objects
from votary.errors import InputError

T = TypeVar("T")

# With less, DuckDB may run out of memory as it counts millions of distinct ids.
_MEMORY_MB = 320
_IDLE_MEMORY_MB = 64
# DuckDB holds a buffer open for each column that it fills, and cannot spill those.
_MEMORY_MB_PER_COLUMN = 2
_MAX_THREADS = 4


class Workspace:
    """Where files are staged. Tables and columns get generated names, never the user's."""

    def __init__(
        self, database: duckdb.DuckDBPyConnection, folder: Path, settings: dict[str, Any]
    ) -> None:
        self._database, self._folder, self.settings = database, folder, settings
        self._thread = threading.local()  # a connection serves one thread
        self._helper = ThreadPoolExecutor(1, initializer=self._connect_thread)
        self._numbers = count()
        self._widest = 0
        self.copies: dict[object, Path] = {}  # of pipes and queries, which are read only once

    def new_name(self) -> str:
        return f"t{next(self._numbers)}"

    def new_path(self) -> Path:
        return self._folder / self.new_name()

    def run(self, sql: str) -> duckdb.DuckDBPyConnection:
        return getattr(self._thread, "connection", self._database).execute(sql)

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        return self.run(query).fetchall()

    def stream(self, query: str) -> Iterator[tuple[Any, ...]]:
        """As `rows`, for more than memory holds. Run no other query until they are used up."""
        cursor = self.run(query)
        return chain.from_iterable(iter(lambda: cursor.fetchmany(2048), []))

    def value(self, query: str) -> Any:
        return self.rows(query)[0][0]

    def count(self, rows: str) -> int:
        return int(self.value(f"SELECT count(*) FROM {rows}"))

    def arrays(self, query: str) -> dict[str, Any]:
        return self.run(query).fetchnumpy()

    def create(self, query: str) -> str:
        """Keep the rows of `query`, in order, in a new table."""
        name = self.new_name()
        self.run(f"CREATE TABLE {name} AS {query}")
        return name

    def share(self, columns: Mapping[str, Array], name: str | None = None) -> str:
        """Let queries see arrays as a table, with no copy."""
        name = name or self.new_name()
        self._database.register(name, dict(columns))
        return name

    def enum(self, texts: Sequence[str]) -> str:
        """A new type, whose values are these `texts` in this order."""
        name, listed = self.new_name(), self.share({"text": as_objects(texts)})
        self.run(f"CREATE TYPE {name} AS ENUM (SELECT text::VARCHAR FROM {listed})")
        return name

    def make_room(self, n_columns: int) -> None:
        """Allow for tables this wide."""
        if n_columns > self._widest:
            self._widest = n_columns
            self._limit_memory(_MEMORY_MB)

    def spill(self) -> None:
        """Move the tables out of memory, as far as they can go, until a query needs them again."""
        with suppress(duckdb.OutOfMemoryException, duckdb.IOException):
            self._limit_memory(_IDLE_MEMORY_MB)
        self._limit_memory(_MEMORY_MB)

    def ahead(self, tasks: Iterable[Callable[[], T]]) -> Iterator[T]:
        """The results of `tasks`. While the caller uses one, a thread computes the next."""
        for current, _ in pairwise(chain(map(self._helper.submit, tasks), [None])):
            assert current
            yield current.result()

    def close(self) -> None:
        self._helper.shutdown(cancel_futures=True)

    def _limit_memory(self, megabytes: int) -> None:
        self.run(f"SET memory_limit = '{megabytes + _MEMORY_MB_PER_COLUMN * self._widest}MB'")

    def _connect_thread(self) -> None:
        self._thread.connection = self._database.cursor()
        self.run("SET enable_progress_bar = false")


@contextmanager
def open_workspace() -> Iterator[Workspace]:
    with TemporaryDirectory(prefix="votary-") as folder:
        settings: dict[str, Any] = {
            "async_threads": 0,  # files are local, and each thread reserves 70 MB of addresses
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "temp_directory": str(Path(folder, "spill")),
            "threads": min(os.cpu_count() or 1, _MAX_THREADS),
        }
        with closing(duckdb.connect(config=settings)) as database:
            database.execute("SET enable_progress_bar = false")
            try:
                with closing(Workspace(database, Path(folder), settings)) as workspace:
                    yield workspace
            except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
                if "allocat" in str(error) or "pin block" in str(error):
                    raise InputError(
                        f"Out of memory ({first_line(error)}). Nothing was changed. Drop very "
                        "long cells and columns that hold no votes."
                    ) from None
                raise out_of_room(first_line(error)) from None


def out_of_room(cause: object) -> InputError:
    return InputError(
        f"Cannot write temporary files in {gettempdir()} ({cause}). Nothing was changed. Free "
        "some space, lift the limit on file size, or set TMPDIR to a larger disk."
    )


def identifier(name: str) -> str:
    """`name` as an SQL column name."""
    return '"' + name.replace('"', '""') + '"'


def literal(text: object) -> str:
    """`text` as an SQL string."""
    return "'" + str(text).replace("'", "''").replace("\0", "' || chr(0) || '") + "'"


def path_literal(path: Path) -> str:
    """`path` as an SQL string that DuckDB does not take for a pattern."""
    return literal(glob.escape(str(path)))


def first_line(error: Exception) -> str:
    """What a DuckDB error says, without its kind and its advice."""
    return str(error).splitlines()[0].split("Error: ", 1)[-1]
