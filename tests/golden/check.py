"""Decodes every golden archive and checks its digest. It needs only jmcode, so it runs anywhere.

Usage: python tests/golden/check.py
"""

import hashlib
import json
from pathlib import Path

import jmcode

DIRECTORY = Path(__file__).parent
# From "RELEASE/NAME.jm" to the SHA-256 of its contents.
DIGESTS = {
    f"{index.parent.name}/{name}": digest
    for index in sorted(DIRECTORY.glob("*/*.json"))
    for name, digest in json.loads(index.read_text()).items()
}
# Every archive that depends on a reference uses this one.
REFERENCE = jmcode.Reference((DIRECTORY / "reference.fa").read_bytes())


def check_archive(name):
    contents = jmcode.decompress((DIRECTORY / name).read_bytes(), reference=REFERENCE)
    assert hashlib.sha256(contents).hexdigest() == DIGESTS[name], name


if __name__ == "__main__":
    for name in DIGESTS:
        check_archive(name)
    print(f"{len(DIGESTS)} archives open")
