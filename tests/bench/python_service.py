"""What Python's frames add to a pair at detail, and what level sampled costs a Python service."""

from rig import SCRATCH, prompted, show
from twins import ROUNDS, cost_of_sampled, traced_costs

PAIRS = 5000
ALLOCATE = f"""
def descend(depth):
    if depth > 2:
        return descend(depth - 1)
    for _ in range({PAIRS}):
        bytes(1000)
print('ready')
while input() == '':
    descend(int(__import__('sys').argv[1]))
    print('done')
"""
SERVE = """
import itertools, json
sessions = {}
def handle(n):
    request = json.loads(json.dumps({'id': n, 'tags': [str(tag) for tag in range(20)]}))
    sessions[n % 100000] = {'user': f'u{n}', 'cart': [n, n + 1.5], 'tag': request['tags'][3]}
requests = itertools.count()
for n in itertools.islice(requests, 100000):
    handle(n)
print('ready')
while input() == '':
    for n in itertools.islice(requests, 1500):
        handle(n)
    print('done')
"""


def unrecognised_python() -> str:
    """The same interpreter, without one of the symbols by which nmtrace knows it."""
    copy = SCRATCH / "python3"
    with open("/usr/bin/python3", "rb") as original:
        copy.write_bytes(original.read().replace(b"\0PyGC_Collect\0", b"\0PyGC_Collecu\0"))
    copy.chmod(0o755)
    return str(copy)


def frame_costs() -> None:
    other = unrecognised_python()
    for depth in (4, 10, 30):
        named, unnamed = (
            prompted([python, "-uc", ALLOCATE, depth]) for python in ("/usr/bin/python3", other)
        )
        rounds = [traced_costs((named, unnamed)) for _ in range(ROUNDS)]
        label = f"Python, {depth} frames:"
        show(f"{label} a pair at detail", [own / PAIRS * 1e6 for own, _ in rounds], " µs")
        show(f"{label} ÷ without them", [own / plain for own, plain in rounds], "×", at_most=1.5)


def python_service() -> None:
    frame_costs()
    cost_of_sampled("Python", prompted(["/usr/bin/python3", "-uc", SERVE]))
