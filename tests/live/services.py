"""Real programs, busy and healthy. Each is started in a directory, and gives the PID to look at."""

import pwd

from harness import *

QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}

PYTHON = """
import json, random, sqlite3, zlib
cache, database = {}, sqlite3.connect(":memory:")
database.execute("create table t (k primary key, v)")
for step in range(10**9):
    key = random.randrange(8000)
    cache[key] = [bytes(random.randrange(3000)), list(range(random.randrange(200))), json.dumps({"k": key})]
    database.execute("replace into t values (?, ?)", (key, zlib.compress(cache[key][0])))
    if step == 10000: print("ready", flush=True)
"""
NODE = """
const zlib = require('zlib'), crypto = require('crypto'), cache = new Map();
let step = 0;
(function work() {
    for (let i = 0; i < 100; i++)
        cache.set(Math.random() * 5000 | 0, [Buffer.alloc(9000), crypto.createHash('sha1').update('x'), {i}]);
    if (++step == 100) console.log('ready');
    zlib.gzip(Buffer.alloc(50000), () => setImmediate(work));
})();
"""
JAVA = """
import java.nio.ByteBuffer;
import java.util.zip.Deflater;
public class Busy {
    public static void main(String[] arguments) {
        Object[] cache = new Object[3000];
        for (int step = 0; ; step++) {
            Deflater deflater = new Deflater();
            deflater.setInput(String.format("%d", step).getBytes());
            deflater.deflate(new byte[100]);
            deflater.end();
            cache[step * 7 % cache.length] = new Object[] {ByteBuffer.allocateDirect(5000), new byte[5000]};
            if (step == 10000) System.out.println("ready");
        }
    }
}
"""


def redis(directory):
    server = Redis(directory)
    pid = server.start().pid
    server.benchmark(50000, "set,hset")
    load = [
        "-r",
        200000,
        "-l",
        "-t",
        "set,lpush,lpop,hset,sadd,spop,zadd,zpopmin",
        "-n",
        20000,
        "-P",
        16,
    ]
    spawn(["redis-benchmark", "-s", server.socket, *load], **QUIET)
    return pid


def python(directory):
    return Target(["/usr/bin/python3", "-c", PYTHON]).pid


def node(directory):
    return Target(["node", "-e", NODE]).pid


def jvm(directory):
    (directory / "Busy.java").write_text(JAVA)
    return Target(["java", "-Xmx128m", directory / "Busy.java"]).pid


class Postgres:
    """A server on a Unix socket, with pgbench's tables."""

    def __init__(self, directory, *settings, prefix=()):
        self.programs = sorted(Path("/usr/lib/postgresql").glob("*/bin"))[-1]
        self.nobody = {"user": pwd.getpwnam("nobody").pw_uid, "cwd": directory}
        self.address = ["-h", directory, "postgres"]
        directory.chmod(0o777)
        initdb = [self.programs / "initdb", "-N", "-D", "data"]
        subprocess.run(initdb, check=True, **self.nobody, **QUIET)
        server = [self.programs / "postgres", "-D", "data", "-k", directory, "-h", "", "-F"]
        command = [*prefix, "setpriv", "--pdeathsig", "QUIT", *server, *settings]
        self.pid = spawn(command, **self.nobody, **QUIET).pid
        wait_until(lambda: self.client("pgbench", "-i", **QUIET).wait() == 0)

    def client(self, program, *options, **streams):
        return spawn([self.programs / program, *options, *self.address], **self.nobody, **streams)


def postgres(directory):
    """The backend that serves pgbench."""
    server = Postgres(directory)
    server.client("pgbench", "-n", "-T", 1200, "-M", "prepared", **QUIET)

    def backends():
        listed = subprocess.run(
            ["pgrep", "-P", str(server.pid), "-f", "local. (UPDATE|BIND|idle in)"],
            capture_output=True,
        )
        return listed.stdout.split()

    found = []
    wait_until(lambda: found.extend(backends()) or found)
    return int(found[0])
