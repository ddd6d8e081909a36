"""Keeps a block of its own size in each kind of Python frame, and writes down Python's own stack."""

import asyncio
import json
import sys
import threading
import traceback
from typing import Any, Dict, Iterator, List, Tuple

FIRST_SIZE = 100000
KEPT: List[bytearray] = []
STACKS: Dict[int, List[Tuple[str, str, int]]] = {}


def stack() -> List[Tuple[str, str, int]]:
    return [
        (getattr(frame.f_code, "co_qualname", frame.f_code.co_name), frame.f_code.co_filename, line)
        for frame, line in traceback.walk_stack(sys._getframe(1))
    ]


def keep() -> int:
    size = FIRST_SIZE + len(KEPT)
    block, STACKS[size + 1] = bytearray(size), stack()
    KEPT.append(block)
    return size


class Cart:
    def __init__(self) -> None:
        keep()

    def __getitem__(self, index: int) -> int:
        return keep()

    @property
    def total(self) -> int:
        return keep()


def inner_rows() -> Iterator[int]:
    yield keep()
    yield keep()


def rows() -> Iterator[int]:
    yield keep()
    yield from inner_rows()


async def query() -> None:
    await asyncio.sleep(0)
    keep()


async def handle() -> None:
    await asyncio.gather(query(), query())
    await query()


def descend(depth: int) -> int:
    return descend(depth - 1) if depth else keep()


def größe_测试() -> None:
    keep()


def work() -> None:
    keep()
    sorted([1, 2], key=lambda _: keep())


def throw_away_code() -> None:
    """Each function is freed before the next is made, most often at the same address."""
    for number in range(12):
        names: Dict[str, Any] = {"keep": keep}
        source = "\n" * (number % 3) + f"def made_{number // 2}():\n    keep()\n"
        exec(compile(source, f"<made {number // 4}>", "exec"), names)
        names.pop(f"made_{number // 2}")()


def run_long_code() -> None:
    exec(compile("x = len(str(1))\n" * 3000 + "keep()\n", "<long>", "exec"), {"keep": keep})


def run_all() -> None:
    cart = Cart()
    # Often enough for the interpreter to specialise the calls.
    for _ in range(40):
        assert Cart().total + cart[0] + sum(rows())
    for _ in rows():
        größe_测试()
    asyncio.run(handle())
    descend(40)
    threads = [threading.Thread(target=work) for _ in range(3)]
    for thread in threads:
        thread.start()
        thread.join()
    throw_away_code()
    run_long_code()
    try:
        raise ValueError
    except ValueError:
        keep()


def main() -> None:
    print("ready", flush=True)
    sys.stdin.readline()
    run_all()
    with open(sys.argv[1], "w") as file:
        json.dump(STACKS, file)
    print("done", flush=True)
    sys.stdin.readline()


if __name__ == "__main__":
    main()
