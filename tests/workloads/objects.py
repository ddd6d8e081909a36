"""Builds up objects behind each kind of holder, and writes down what the collector counts."""

import collections
import gc
import json
import sys
import weakref
from typing import Any, Dict, Iterator, List

COUNT = 20000
SESS: Dict[int, "Session"] = {}


class Session:
    def __init__(self, number: int) -> None:
        self.user = f"user {number}"
        self.cart = [number + 1000, number + 0.5]


class Point:
    __slots__ = ("tags", "place")

    def __init__(self, number: int) -> None:
        self.tags = {number}
        self.place: Any = ({"x": number}, [])


class Entry:
    pass


class Cache:
    entries: List[Entry] = []


class Store:
    def __init__(self) -> None:
        self.name = "store"
        self.points = collections.deque(Point(number) for number in range(COUNT))
        self.blobs = [bytearray(100000) for _ in range(100)]


class App:
    def __init__(self) -> None:
        self.store = Store()


class Job:
    pass


class Garbage:
    def __init__(self) -> None:
        self.itself = self


app = App()
# A shorter way to the points, which holds none of them.
watched = weakref.WeakSet([app.store])


def count_types() -> str:
    return json.dumps(collections.Counter(type(each).__name__ for each in gc.get_objects()))


class Reply:
    pass


def serve() -> Iterator[int]:
    replies = [Reply() for _ in range(COUNT)]
    yield 0
    yield len(replies)


def main() -> None:
    count_types()  # which fills caches of its own
    gc.collect()
    gc.disable()
    SESS.update((number, Session(number)) for number in range(COUNT))
    Cache.entries.extend(Entry() for _ in range(COUNT))
    pending: Any = [Job() for _ in range(COUNT)]
    server = serve()
    next(server)
    for _ in range(COUNT):
        Garbage()
    with open(sys.argv[1], "w") as file:
        file.write(count_types())
    print("ready", flush=True)
    sys.stdin.readline()
    assert pending


if __name__ == "__main__":
    main()
