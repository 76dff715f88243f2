"""Writes the missing golden archives of the next release, and their digests.

Usage: python tests/golden/generate.py AREA...

`cases/AREA.py` defines `generate_cases()`, which yields (name, contents, archive). An archive is
never replaced: to change one before its release, delete it first. Each release's archives come
from the scripts in that release's commit.
"""

import hashlib
import json
import runpy
import sys
from pathlib import Path

DIRECTORY = Path(__file__).parent
RELEASE = "2.0.0"


def write_archives(area):
    index_path = DIRECTORY / RELEASE / f"{area}.json"
    index_path.parent.mkdir(exist_ok=True)
    old_digests = json.loads(index_path.read_text()) if index_path.exists() else {}
    digests = {
        name: digest for name, digest in old_digests.items() if index_path.with_name(name).exists()
    }
    generate_cases = runpy.run_path(str(DIRECTORY / "cases" / f"{area}.py"))["generate_cases"]
    for name, contents, archive in generate_cases():
        path = index_path.with_name(f"{name}.jm")
        if path.name not in digests:
            path.write_bytes(archive)
            digests[path.name] = hashlib.sha256(contents).hexdigest()
    index_path.write_text(json.dumps(digests, indent=1, sort_keys=True) + "\n")


if __name__ == "__main__":
    sys.path.append(str(DIRECTORY.parent))
    for area in sys.argv[1:]:
        write_archives(area)
