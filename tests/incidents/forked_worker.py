"""A worker only reads its parent's list, and the reference counts make every page its own."""

import ctypes
import os
import signal
import time

SET_PARENT_DEATH_SIGNAL = 1
rows = [f"{number:0100}" for number in range(1000000)]


def read_rows():
    for number, _ in enumerate(rows):
        if number % 10000 == 0:
            time.sleep(0.03)


if os.fork() == 0:
    ctypes.CDLL(None).prctl(SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
    print("ready", flush=True)
    input()
    read_rows()
    print("done", flush=True)
time.sleep(1000)
