"""Keeps a few objects of every kind among many that it drops. With an argument, ranks its lines."""

import json
import sys
import time
import tracemalloc
from typing import Any, Iterator, List

KEPT_INTS: List[Any] = []
KEPT_FLOATS: List[Any] = []
KEPT_TEXTS: List[Any] = []
KEPT_BYTES: List[Any] = []
KEPT_TUPLES: List[Any] = []
KEPT_LISTS: List[Any] = []
KEPT_DICTS: List[Any] = []
KEPT_ORDERS: List[Any] = []
KEPT_CLOSURES: List[Any] = []
KEPT_GENERATORS: List[Any] = []


class Order:
    pass


def count(limit: int) -> Iterator[int]:
    yield limit


def churn(number: int) -> object:
    text = json.dumps({"id": number, "price": number / 3, "tags": [str(number), Order.__name__]})
    return json.loads(text), Order(), text.encode(), count(number)


def keep(number: int) -> None:
    KEPT_INTS.append(number * 1000)
    KEPT_FLOATS.append(number / 7)
    KEPT_TEXTS.append("order %d" % number)
    KEPT_BYTES.append(bytes(40))
    KEPT_TUPLES.append((None, keep, KEPT_TUPLES))
    KEPT_LISTS.append([None] * 60)
    KEPT_DICTS.append({"kind": None})
    KEPT_ORDERS.append(Order())
    KEPT_CLOSURES.append(lambda: None)
    KEPT_GENERATORS.append(count(1))


def step(number: int) -> None:
    for _ in range(3):
        churn(number)
    keep(number)


def main() -> None:
    if len(sys.argv) > 1:
        tracemalloc.start()
    for number in range(2000):
        step(number)
    if len(sys.argv) > 1:
        frames = [each.traceback[0] for each in tracemalloc.take_snapshot().statistics("lineno")]
        print(json.dumps([frame.lineno for frame in frames if frame.filename == __file__]))
        return
    print("ready", flush=True)
    while True:
        number += 1
        step(number)
        time.sleep(0.002)


if __name__ == "__main__":
    main()
