"""Sites that a late tracer infers from the newest 2%, against a trace from the very start."""

import collections
import socket

from harness import *

PYTHON = """
import hashlib, pyexpat, sqlite3, ssl, time, zlib
context, kept = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), []
database = sqlite3.connect(":memory:")
database.execute("create table t (k integer primary key, v)")
def work(step):
    database.execute("insert into t values (?, ?)", (step, bytes(3000)))
    parser = pyexpat.ParserCreate()
    parser.Parse("<a><b c='%d'>text</b>" % step)
    kept.extend([parser, hashlib.sha256(b"x")])
    if step % 2: kept.append(context.wrap_bio(ssl.MemoryBIO(), ssl.MemoryBIO(), server_hostname="a"))
    if step % 8 == 0: kept.append(zlib.decompressobj())
input("ready\\n")
for step in range(3000): work(step)
input("filled\\n")
for step in range(3000, 3060): work(step); time.sleep(0.03)
input("done\\n")
"""
COMMANDS = """\
set key:{0:012} a-value-of-some-length
lpush list entry:{0:012}
hset hash field:{0:012} value
sadd set member:{0:012}
zadd ranking {0} player:{0:012}
"""


def checkpointed(command):
    truth = Launched(command)
    truth.advance("filled")
    return truth, truth.advance


def cpp(directory):
    return checkpointed(workload("service", "serve", 30000, "again"))


def python(directory):
    """The trace from the start knows only the blocks that come from malloc."""
    return checkpointed(["env", "PYTHONMALLOC=malloc", "/usr/bin/python3", "-uc", PYTHON])


def redis(directory):
    server = Redis(directory)
    truth = Tracer("run", "--", *server.command, stdout=subprocess.DEVNULL)
    server.await_ready()

    def serve(numbers, pause):
        with socket.socket(socket.AF_UNIX) as client:
            client.connect(server.socket)
            for first in numbers:
                batch = range(first, first + numbers.step)
                client.sendall("".join(COMMANDS.format(n * 7919) for n in batch).encode())
                replies = 0
                while replies < len(batch) * COMMANDS.count("\n"):
                    replies += client.recv(1 << 16).count(b"\n")
                time.sleep(pause)

    serve(range(0, 30000, 100), 0)
    return truth, lambda: serve(range(30000, 30600, 2), 0.007)


def by_group_and_function(tables, weigh):
    functions = {site["id"]: site["function"] for site in tables["sites"]}
    sizes = collections.Counter()
    for group in tables["heap"]["groups"]:
        for site in group["sites"]:
            sizes[group["type"], group["holder"], functions[site["id"]]] += weigh(group, site)
    return sizes


@pytest.mark.parametrize("level", ["detail", "sampled"])
@pytest.mark.parametrize("start", [cpp, redis, python])
def test_old_blocks_get_the_right_function(start, level, tmp_path):
    truth, work_a_little = start(tmp_path)
    budget = ["--max-overhead=5"] * (level == "sampled")
    late = attach(truth.pid, "--heap", "--level", level, *budget)
    work_a_little()
    guess = late.stop()
    [known] = parse(ctl(truth.process.pid, "detail", "--heap", "--format=json"))
    os.kill(truth.pid, signal.SIGKILL)

    real = by_group_and_function(known, lambda group, site: site["share"] * group["resident"])
    inferred = by_group_and_function(guess, lambda group, site: site["inferred"])
    given = sum(inferred.values())
    right = sum((inferred & real).values())
    old = sum(group["resident"] - group["traced_bytes"] for group in guess["heap"]["groups"])
    print(f"{start.__name__}, {level}: {given / old:.0%} given a site, {right / given:.0%} right")
    assert given >= 0.75 * old
    assert right >= 0.9 * given, (inferred - real).most_common(5)
    assert guess["total"]["malloc"]["bytes"] < 0.1 * old
