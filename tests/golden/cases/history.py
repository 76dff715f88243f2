"""Golden archives that depend on `reference.fa`, on a window or on a flush chain."""

import io
import random
from pathlib import Path

import jmcode


def compress_flushed(chunks, **keywords):
    file = io.BytesIO()
    with jmcode.open(file, "wb", **keywords) as writer:
        for chunk in chunks:
            writer.write(chunk)
            writer.flush()
    return file.getvalue()


def generate_cases():
    reference = Path(__file__).parents[1].joinpath("reference.fa").read_bytes()
    text, genome = reference[1:].split(b"\n", 1)
    rng = random.Random(0)
    strain = bytes(byte if rng.random() > 0.01 else ord("A") for byte in genome[500:7000])
    prose = b" ".join(rng.choices(text.split()[:12], k=3000))
    cases = {
        "record-fast": (text[100:300], {"preset": "fast"}),
        "record-default": (text[100:300], {}),
        "record-best": (text[100:300], {"preset": "best"}),
        "matches": (text * 9 + b"edit" + text[4:], {}),
        "primed-mix": (prose, {"model": "mix"}),
        "primed-nucleotide": (strain, {}),
        "primed-nucleotide-indexed": (strain, {"preset": "fast"}),
        "primed-markov": (b" ".join(text.split()[:150][::-1]), {"order": 2}),
        "primed-markov-bases": (strain[:3000], {"order": 3}),
    }
    for name, (data, keywords) in cases.items():
        yield f"history-{name}", data, jmcode.compress(data, reference=reference, **keywords)
    data = text * 4
    yield "history-window", data, jmcode.compress(data, window_size=5000, block_size=3000)
    chunks = [text[:150], b"\xfe", rng.randbytes(20), text[100:400], text[:150]]
    yield "history-flush", b"".join(chunks), compress_flushed(chunks)
    yield "history-flush-primed", b"".join(chunks), compress_flushed(chunks, reference=reference)
