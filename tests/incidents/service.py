"""A service that parses requests, and has the trouble that its argument names."""

import asyncio
import gc
import json
import sys
import time

SESS = {}
KEEP = []


def parse(number):
    request = {"id": number, "tags": [str(tag) for tag in range(20)], "body": "y" * 900}
    return json.loads(json.dumps(request))


def remember_session(n):
    SESS[n] = {"user": f"u{n}", "cart": [n, n + 1.5], "token": "t" * 100 + str(n)}  # line: dict


def thumb():
    KEEP.append(numpy.ones(8192)[:4])  # line: thumb


def score():
    return (numpy.ones(8192) * 2).sum()


def xml():
    KEEP.append(etree.fromstring(b"<r>" + b"<a k='v'>text</a>" * 100 + b"</r>")[0])  # line: xml


def use_extensions(number):
    if number % 100 == 0:
        thumb()
        score()
        xml()


class Cache:
    entries = {}

    def get(self, number):
        self.entries[number] = parse(number)["tags"]  # line: cache


class Node:
    def __init__(self):
        self.owner = self


def build_cycles(_):
    Node()  # line: cycles


def replace_sessions(number):
    remember_session(number)
    SESS.pop(number - 20000, None)


async def wait_for_reply(replies):
    await replies.get()


async def serve():
    replies, tasks = asyncio.Queue(), set()
    for number in range(10**9):
        parse(number)
        tasks.add(asyncio.create_task(wait_for_reply(replies)))  # line: tasks
        if number % 20 == 0:
            await asyncio.sleep(0.01)
        if number == 4000:
            print("ready", flush=True)


def run(handle, built_up=4000):
    for number in range(10**9):
        parse(number)
        handle(number)
        if number % 20 == 0 and number > built_up:
            time.sleep(0.01)
        if number == built_up:
            print("ready", flush=True)


trouble = sys.argv[1]
if trouble == "ext":
    import numpy
    from lxml import etree

    run(use_extensions)
elif trouble == "tasks":
    asyncio.run(serve())
elif trouble == "cycles":
    gc.disable()
    run(build_cycles, 40000)
else:
    run({"dict": remember_session, "cache": Cache().get, "healthy": replace_sessions}[trouble], 30000)
