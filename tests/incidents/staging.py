"""Starting trouble, and asking `explain` about it with no option but the format."""

import pytest
from harness import *

HERE = Path(__file__).parent
ROUNDS = int(os.environ.get("NMT_TEST_ROUNDS", 1))
quick = pytest.mark.quick


def stage(program, *arguments, allocator="glibc", **options):
    """Returns its PID once its trouble has built up."""
    target = Target(workload(program, *arguments, allocator=allocator), **options)
    target.advance("running")
    return target.pid


def line_of(function, source="staged.cpp", comment="//"):
    lines = (HERE / source).read_text().splitlines()
    return next(n for n, line in enumerate(lines, 1) if line.endswith(f"{comment} line: {function}"))


class Answer:
    def __init__(self, pid):
        result = nmtrace("explain", pid, "--format", "json")
        assert result.returncode == 0, result.stderr
        report = json.loads(result.stdout)
        self.verdict = report["verdict"]
        self.causes = report["causes"]
        self.first = self.causes[0] if self.causes else None
        self.report = report
        processes = parse(result.stdout)
        self.process = next(p for p in processes if not self.first or p["pid"] == self.first["pid"])

    def first_is(self, **members):
        groups = self.process["heap"].get("groups", [])
        print(self.process["heap"].get("censuses"), *groups[:3], *self.causes[:3], sep="\n")
        assert {name: self.first[name] for name in members} == members

    def passes_through(self, function):
        """Whether most of the first cause's sites do."""
        sites = [site for site in self.process["sites"] if site["id"] in self.first["sites"]]
        return 2 * sum(function in functions(site) for site in sites) > len(sites)

    def is_healthy(self):
        assert "nothing is leaking" in self.verdict, self.verdict
        assert not any(cause["growing"] for cause in self.causes)


@pytest.fixture
def explain(request):
    def ask(pid):
        answer = Answer(pid)
        request.node.user_properties.append(("said", answer.verdict))
        return answer

    return ask


def about(value, error=0.2):
    return pytest.approx(value, rel=error)
