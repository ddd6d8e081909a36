"""Asking for the ledger of a cgroup, and checking what holds for every one."""

from harness import *

DESCRIPTORS = ("memfd", "tmpfs", "sockets", "unix_sockets")


class Ledger(dict):
    """The one cgroup of a JSON report."""

    def __init__(self, *arguments, **options):
        result = nmtrace(*arguments, "--format", "json", **options)
        assert result.returncode == 0, result.stderr
        self.report = json.loads(result.stdout)
        self.causes = self.report["causes"]
        assert len(self.report["cgroups"]) == 1, self.report["cgroups"]
        [cgroup] = self.report["cgroups"]
        super().__init__(cgroup)
        print(self.report["verdict"], *self["rows"], *self["holdings"], self["warnings"], sep="\n")
        assert sum(row["bytes"] for row in self["rows"]) == (self["usage"] or 0)

    def bytes_of(self, *kinds):
        return sum(row["bytes"] for row in self["rows"] if row["kind"] in kinds)

    def holding(self, kind):
        """The largest of that kind."""
        return next(holding for holding in self["holdings"] if holding["kind"] == kind)


def has(found, **members):
    assert {name: found[name] for name in members} == members


def hoard(scenario, count, *place, pause=0, prefix=()):
    """Returns its PID, and how many bytes it put there. With a count of 0 it never stops."""
    target = Target([*prefix, *workload("hoard", scenario, count, pause, *place)])
    return target.pid, sum(target.advance("running"))


def busy_postgres(server):
    """Once its 20 backends are at work."""
    server.client("pgbench", "-n", "-c", 20, "-T", 1200, stdout=subprocess.DEVNULL)
    wait_until(lambda: len(children(server.pid)) >= 25)
    time.sleep(5)
