"""A bag's messages. Files that a crash cut off have no index, and are read from the front."""

import logging
import sqlite3
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from mcap import records
from mcap.stream_reader import StreamReader
from rosbags.rosbag2 import Reader
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore

from pose3d_ros.capture.discovery import natural_order
from pose3d_ros.errors import InputError

_log = logging.getLogger(__name__)
_Rows = Iterator[tuple[str, str, int, bytes]]
"""Topic, type, nanoseconds of arrival, and the serialised message."""
_typestore = cache(partial(get_typestore, Stores.ROS2_HUMBLE))


class BagFile:
    """A whole bag, or one of its files."""

    def __init__(
        self, path: Path, types: dict[str, str], rows: Callable[[Collection[str]], _Rows]
    ) -> None:
        self._path, self.types, self._rows = path, types, rows

    def messages(self, topics: Collection[str]) -> Iterator[tuple[str, float, Any]]:
        """Topic, seconds of arrival, and message."""
        damaged = 0
        try:
            for topic, kind, nanoseconds, data in self._rows(topics):
                if topic in topics:
                    try:
                        yield topic, nanoseconds * 1e-9, _typestore().deserialize_cdr(data, kind)
                    except SerdeError:
                        damaged += 1
        except Exception:  # each storage library fails in its own way where a file ends
            damaged += 1
        if damaged:
            _log.warning("%s is cut off or damaged; using what it holds", self._path)


def open_files(path: Path) -> list[BagFile]:
    """From a bag's folder, its `metadata.yaml`, or one `.mcap` or `.db3` file."""
    path = path.parent if path.name == "metadata.yaml" else path
    try:
        with Reader(path) as reader:
            types = {_absolute(c.topic): c.msgtype for c in reader.connections}
        return [BagFile(path, types, partial(_indexed_rows, path))]
    except Exception as error:  # see `BagFile.messages`
        parts = [*path.glob("*.mcap"), *path.glob("*.db3")] if path.is_dir() else [path]
        files = [_salvaged(part) for part in sorted(parts, key=lambda p: natural_order(p.name))]
        if not any(file.types for file in files):
            raise InputError(f"can't read {path} as a rosbag2: {error}") from error
        _log.warning("%s is cut off or was never closed; using what it holds", path)
        return files


def _absolute(topic: str) -> str:
    return "/" + topic.lstrip("/")


def _indexed_rows(path: Path, topics: Collection[str]) -> _Rows:
    with Reader(path) as reader:
        wanted = [c for c in reader.connections if _absolute(c.topic) in topics]
        for connection, nanoseconds, data in reader.messages(wanted):
            yield _absolute(connection.topic), connection.msgtype, nanoseconds, data


def _salvaged(path: Path) -> BagFile:
    def rows(_: Collection[str] = ()) -> _Rows:
        with suppress(Exception):  # the break, which `open_files` has reported
            yield from (_mcap_rows if path.suffix == ".mcap" else _sqlite_rows)(path)

    return BagFile(path, {topic: kind for topic, kind, _, _ in rows()}, rows)


def _mcap_rows(path: Path) -> _Rows:
    kinds, channels = {}, {}
    with path.open("rb") as file:
        for record in StreamReader(file).records:
            if isinstance(record, records.Schema):
                kinds[record.id] = record.name
            elif isinstance(record, records.Channel):
                channels[record.id] = _absolute(record.topic), kinds.get(record.schema_id, "")
            elif isinstance(record, records.Message):
                yield *channels[record.channel_id], record.log_time, record.data


def _sqlite_rows(path: Path) -> _Rows:
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as database:
        # With this, SQLite opens a file that is shorter than its header says.
        database.execute("PRAGMA writable_schema = ON")
        topics = {
            row[0]: (_absolute(row[1]), row[2])
            for row in database.execute("SELECT id, name, type FROM topics")
        }
        for topic, nanoseconds, data in database.execute(
            "SELECT topic_id, timestamp, data FROM messages"
        ):
            yield *topics[topic], nanoseconds, data
