"""Seeded data of many shapes, a few MB each. Real files come from the Python installation."""

import base64
import hashlib
import io
import json
import marshal
import pickle
import random
import sqlite3
import struct
import sys
import sysconfig
import tarfile
import uuid
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

SHAPES: dict[str, Callable[[random.Random], bytes]] = {}
_LIBRARY = Path(sysconfig.get_path("stdlib"))


def read_source_text(size: int = 1_500_000) -> bytes:
    return b"".join(path.read_bytes() for path in sorted(_LIBRARY.glob("*.py")))[:size]


def join_lines(lines: Iterable[object]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()


def make_numpy_generator(rng: random.Random) -> np.random.Generator:
    return np.random.default_rng(rng.getrandbits(32))


def generate_field(rng: random.Random, height: int = 1000, width: int = 1200) -> np.ndarray:
    """Return a smooth random field from 0 to 1, with a power-law spectrum."""
    frequencies = np.hypot(np.fft.fftfreq(height)[:, None], np.fft.rfftfreq(width)) + 1e-3
    spectrum = np.fft.rfft2(make_numpy_generator(rng).normal(size=(height, width)))
    field = np.fft.irfft2(spectrum / frequencies**1.6)
    return (field - field.min()) / np.ptp(field)


def generate_records(rng: random.Random, count: int = 15_000) -> list[dict[str, object]]:
    names = sorted(set(read_source_text().decode(errors="replace").split()))[::40]
    return [
        {"id": index, "name": rng.choice(names), "score": round(rng.gauss(50, 9), 2), "ok": True}
        for index in range(count)
    ]


def generate_mesh(rng: random.Random) -> tuple[np.ndarray, np.ndarray]:
    """Return the vertices and triangles of a terrain."""
    heights = generate_field(rng, 150, 150)
    vertices = np.stack([*np.indices(heights.shape) / 150, heights], axis=-1).reshape(-1, 3)
    corners = np.arange(150 * 150).reshape(150, 150)[:-1, :-1].reshape(-1, 1)
    return vertices.astype("f4"), (corners + np.array([0, 1, 150, 1, 151, 150])).reshape(-1, 3)


def generate_obj(rng: random.Random) -> bytes:
    vertices, triangles = generate_mesh(rng)
    text = join_lines(f"v {x:.6f} {y:.6f} {z:.6f}" for x, y, z in vertices)
    return text + join_lines(f"f {a} {b} {c}" for a, b, c in triangles + 1)


def generate_stl(rng: random.Random) -> bytes:
    vertices, triangles = generate_mesh(rng)
    return bytes(84) + b"".join(bytes(12) + row.tobytes() + b"\0\0" for row in vertices[triangles])


def generate_distances(rng: random.Random, count: int = 400) -> np.ndarray:
    points = make_numpy_generator(rng).normal(size=(count, 5))
    return np.linalg.norm(points[:, None] - points, axis=-1)


def generate_sqlite(rng: random.Random) -> bytes:
    database = sqlite3.connect(":memory:")
    database.executescript("create table t(id, name, score, ok); create index i on t(name)")
    rows = generate_records(rng, 40_000)
    database.executemany("insert into t values(:id, :name, :score, :ok)", rows)
    return database.serialize()


def generate_disk_image(rng: random.Random, file_count: int) -> bytes:
    image, text = bytearray(8 << 20), read_source_text()
    for _ in range(file_count):
        start, size = rng.randrange(len(image) - 65536 >> 12) << 12, rng.randrange(100, 20_000)
        contents = rng.choice([rng.randbytes(size), text[rng.randrange(len(text)) :][:size]])
        image[start : start + len(contents)] = contents
    return bytes(image)


def append_edited_copy(rng: random.Random, data: bytes, interval: int, insert: bool) -> bytes:
    chunks = [bytearray(data[start : start + interval]) for start in range(0, len(data), interval)]
    for chunk in chunks:
        index = rng.randrange(len(chunk))
        chunk[index : index + (not insert)] = rng.randbytes(1)
    return data + b"".join(chunks)


def generate_tar(rng: random.Random) -> bytes:
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for path in sorted(_LIBRARY.glob("encodings/*.py")):
            tar.add(path, path.name)
    return archive.getvalue()


def choose_recurring(rng: random.Random, items: list[bytes], count: int) -> bytes:
    return b"".join(rng.choices(items, k=count))


def generate_uuid_log(rng: random.Random) -> bytes:
    users = [str(uuid.UUID(bytes=rng.randbytes(16))) for _ in range(5000)]
    return join_lines(
        json.dumps({"time": 3 * index + rng.randrange(3), "user": rng.choice(users), "status": 200})
        for index in range(30_000)
    )


def generate_table_text(rows: Iterable[Iterable[object]], item_format: str = "") -> bytes:
    return join_lines(",".join(format(item, item_format) for item in row) for row in rows)


def generate_walk(rng: random.Random, count: int, scale: float) -> np.ndarray:
    return make_numpy_generator(rng).normal(scale=scale, size=count).cumsum()


def list_digests(count: int) -> list[bytes]:
    return [hashlib.sha256(b"%d" % index).digest() for index in range(count)]


SHAPES |= {
    "source code": lambda rng: read_source_text(),
    "source code, UTF-16": lambda rng: read_source_text(800_000).decode().encode("utf-16"),
    "tar of small files": generate_tar,
    "bytecode": lambda rng: b"".join(
        marshal.dumps(compile(path.read_bytes(), path.name, "exec"))
        for path in sorted(_LIBRARY.glob("[a-f]*.py"))
    ),
    "shared libraries": lambda rng: b"".join(
        path.read_bytes() for path in sorted(Path(np.__file__).parent.glob("random/*.so"))
    )[:2_000_000],
    "file names": lambda rng: join_lines(sorted(Path(sys.base_prefix).rglob("*")))[:1_500_000],
    "sorted words": lambda rng: b"\n".join(sorted(set(read_source_text(9_000_000).split()))),
    "JSON": lambda rng: json.dumps(generate_records(rng), indent=2).encode(),
    "pickled records": lambda rng: pickle.dumps(generate_records(rng, 40_000)),
    "pickled floats": lambda rng: pickle.dumps(generate_walk(rng, 150_000, 1).tolist()),
    "pickled integer set": lambda rng: pickle.dumps(set(rng.sample(range(10**7), 250_000))),
    "pickled array": lambda rng: pickle.dumps({"weights": generate_field(rng, 500, 600)}),
    "SQLite": generate_sqlite,
    "hex hash list": lambda rng: join_lines(digest.hex() for digest in list_digests(20_000)),
    "sorted binary hashes": lambda rng: b"".join(sorted(list_digests(40_000))),
    "recurring hex hashes": lambda rng: choose_recurring(
        rng, [digest.hex().encode() + b"\n" for digest in list_digests(3000)], 25_000
    ),
    "UUIDs": lambda rng: join_lines(uuid.UUID(bytes=rng.randbytes(16)) for _ in range(35_000)),
    "recurring 8-byte keys": lambda rng: choose_recurring(
        rng, [rng.randbytes(8) for _ in range(10_000)], 125_000
    ),
    "recurring 4-byte keys": lambda rng: choose_recurring(
        rng, [rng.randbytes(4) for _ in range(3000)], 300_000
    ),
    "rarely recurring 16-byte keys": lambda rng: choose_recurring(
        rng, [rng.randbytes(16) for _ in range(50_000)], 150_000
    ),
    "log with recurring UUIDs": generate_uuid_log,
    "recurring keys of any size": lambda rng: choose_recurring(
        rng, [rng.randbytes(rng.randint(4, 40)) for _ in range(8000)], 80_000
    ),
    "recurring 0/1 rows": lambda rng: choose_recurring(
        rng, [generate_table_text([rng.choices("01", k=400)]) for _ in range(200)], 2500
    ),
    "recurring short 0/1 rows": lambda rng: choose_recurring(
        rng, [generate_table_text([rng.choices("01", k=60)]) for _ in range(500)], 15_000
    ),
    "one-hot CSV": lambda rng: generate_table_text(
        np.eye(100, dtype=int)[make_numpy_generator(rng).integers(100, size=8000)]
    ),
    "CSV of floats": lambda rng: generate_table_text(generate_field(rng, 400, 400), ".5f"),
    "decimal counter": lambda rng: join_lines(range(250_000)),
    "OBJ mesh": generate_obj,
    "STL mesh": generate_stl,
    "triangle list": lambda rng: (
        make_numpy_generator(rng)
        .normal(size=(15_120, 3))
        .astype("f4")[np.arange(30_000)[:, None] // 2 + [0, 1, 120]]
        .tobytes()
    ),
    "indexed mesh": lambda rng: b"".join(array.tobytes() for array in generate_mesh(rng)),
    "symmetric matrix": lambda rng: generate_distances(rng).tobytes(),
    "symmetric matrix, float32": lambda rng: generate_distances(rng, 600).astype("f4").tobytes(),
    "symmetric matrix, CSV": lambda rng: generate_table_text(generate_distances(rng), ".6f"),
    "gray image": lambda rng: (generate_field(rng) * 255).astype("u1").tobytes(),
    "gray image, 16 bits": lambda rng: (generate_field(rng) * 4095).astype(">u2").tobytes(),
    "label image": lambda rng: (generate_field(rng) * 9).astype("u1").tobytes(),
    "bilevel image": lambda rng: np.packbits(generate_field(rng, 2400, 2400) > 0.5).tobytes(),
    "RGB image": lambda rng: (
        (generate_field(rng, 600, 800)[..., None] * [255, 200, 90]).astype("u1").tobytes()
    ),
    "int64 counter": lambda rng: np.arange(400_000).tobytes(),
    "timestamps": lambda rng: make_numpy_generator(rng).poisson(999, 200_000).cumsum().tobytes(),
    "sparse floats": lambda rng: np.where(
        make_numpy_generator(rng).random(400_000) < 0.03, generate_walk(rng, 400_000, 1), 0
    ).tobytes(),
    "audio": lambda rng: generate_walk(rng, 700_000, 20).astype("i2").tobytes(),
    "packed structs": lambda rng: b"".join(
        struct.pack("<IfHB", index, rng.gauss(0, 1), index % 11, rng.randrange(4))
        for index in range(120_000)
    ),
    "counter in each KiB": lambda rng: b"".join(n.to_bytes(1024, "little") for n in range(4000)),
    "base64 of source code": lambda rng: base64.encodebytes(read_source_text()),
    "base64 of random bytes": lambda rng: base64.encodebytes(rng.randbytes(1_000_000)),
    "hex dump": lambda rng: read_source_text(600_000).hex(" ").encode(),
    "disk image": lambda rng: generate_disk_image(rng, 200),
    "sparse disk image": lambda rng: generate_disk_image(rng, 20),
    "edited random copy": lambda rng: append_edited_copy(rng, rng.randbytes(10**6), 300, False),
    "random copy with insertions": lambda rng: append_edited_copy(
        rng, rng.randbytes(10**6), 100, True
    ),
    "edited source copy": lambda rng: append_edited_copy(rng, read_source_text(), 300, True),
    "random bytes": lambda rng: rng.randbytes(2_000_000),
}
