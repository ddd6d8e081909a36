"""Builds, serialises and parses records, as a service's request handler would."""

import json
import re
import sys


def handle(request: int) -> int:
    rows = [
        {"id": i, "name": f"user-{request}-{i}" * 8, "tags": list(range(80))} for i in range(60)
    ]
    text = json.dumps(rows)
    return len(json.loads(text)) + len(re.findall(r"user-\d+", text))


def main() -> None:
    requests = int(sys.argv[1]) if len(sys.argv) > 1 else 300
    print(sum(handle(request) for request in range(requests)))


if __name__ == "__main__":
    main()
