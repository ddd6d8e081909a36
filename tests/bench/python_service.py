"""What Python's frames add to a pair at detail, and what level sampled costs a Python service."""

from rig import SCRATCH, Program, Trace, interleave, prompted, ratios, show, timer, untraced
from sampled import ROUNDS, sampling, share_of_core, steady_timer

PAIRS = 100000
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
import json
sessions = {}
def handle(n):
    request = json.loads(json.dumps({'id': n, 'tags': [str(tag) for tag in range(20)]}))
    sessions[n % 100000] = {'user': f'u{n}', 'cart': [n, n + 1.5], 'tag': request['tags'][3]}
print('ready')
while input() == '':
    for n in range(400000):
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
    pythons = {"with": "/usr/bin/python3", "without": unrecognised_python()}
    for depth in (4, 10, 30):
        seconds = interleave(
            {
                name: timer(prompted([python, "-uc", ALLOCATE, depth]), Trace)
                for name, python in pythons.items()
            },
            rounds=9,
        )
        label = f"Python, {depth} frames:"
        show(f"{label} a pair at detail", [value / PAIRS * 1e6 for value in seconds["with"]], " µs")
        show(f"{label} ÷ without them", ratios(*seconds.values()), "×", at_most=1.5)


def python_service() -> None:
    frame_costs()
    program: Program = prompted(["/usr/bin/python3", "-uc", SERVE])
    seconds = interleave(
        {"with": steady_timer(program, sampling), "without": steady_timer(program, untraced)},
        ROUNDS,
    )
    percents = [100 * (ratio - 1) for ratio in ratios(*seconds.values())]
    show("Python service: slowdown at sampled", percents, "%", at_most=2)
    show("Python service: the tracer's share of a core", [share_of_core(program)], "%", at_most=5)
