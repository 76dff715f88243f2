"""Seeded data of the kinds that people compress."""

import json
import random
import struct


def generate_words(rng, count=600):
    syllables = [c + v for c in "bdfghklmnprstw" for v in "aeiou"]
    return ["".join(rng.choices(syllables, k=rng.randint(1, 4))) for _ in range(count)]


def generate_prose(size, seed=0):
    """Words with Zipf's frequencies, each with a few frequent successors."""
    rng = random.Random(seed)
    vocabulary = generate_words(rng)
    weights = [1 / (rank + 1) for rank in range(len(vocabulary))]
    successors = {word: rng.choices(vocabulary, weights, k=6) for word in vocabulary}
    text, word = bytearray(), vocabulary[0]
    while len(text) < size:
        word = rng.choice(successors[word] if rng.random() < 0.8 else vocabulary)
        text += word.encode() + rng.choice([b" "] * 12 + [b", ", b".\n"])
    return bytes(text[:size])


def generate_table(size, seed=0):
    rng = random.Random(seed)
    towns, text, serial, level = generate_words(rng, 40), bytearray(), 1000, 50.0
    while len(text) < size:
        serial += rng.randint(1, 3)
        level += rng.gauss(0, 0.3)
        text += f"{serial},{rng.choice(towns)},{level:.2f},{rng.random() < 0.1}\n".encode()
    return bytes(text[:size])


def generate_json_lines(size, seed=0):
    rng = random.Random(seed)
    paths, text, time = generate_words(rng, 30), bytearray(), 1_700_000_000
    while len(text) < size:
        time += rng.randint(0, 9)
        event = {"time": time, "request": f"GET /docs/{rng.choice(paths)}.html", "status": 200}
        text += json.dumps(event).encode() + b"\n"
    return bytes(text[:size])


def generate_records(size, seed=0):
    """Records of 13 bytes."""
    rng = random.Random(seed)
    rows = (
        struct.pack("<IHBIH", row, row % 11, rng.randrange(4), 3 * row + rng.randrange(9), 0x0203)
        for row in range(size // 13 + 1)
    )
    return b"".join(rows)[:size]


def generate_image(size, width=300, seed=0):
    """Rows of one byte a pixel, each close to the row above."""
    rng = random.Random(seed)
    pixels = bytearray(rng.randbytes(width))
    while len(pixels) < size:
        pixels.append(pixels[-width] + rng.randint(-1, 1) & 0xFF)
    return bytes(pixels[:size])


def generate_machine_code(size, seed=0):
    """A few instructions, and x86 calls to a few targets."""
    rng = random.Random(seed)
    instructions = [bytes(rng.choices(range(0xE0), k=rng.randint(1, 5))) for _ in range(40)]
    targets, code = [rng.randrange(size) for _ in range(20)], bytearray()
    while len(code) < size:
        code += b"".join(rng.choices(instructions, k=4)) + b"\xe8"
        code += struct.pack("<i", rng.choice(targets) - len(code) - 4)
    return bytes(code[:size])


def generate_random_bytes(size, seed=0):
    return random.Random(seed).randbytes(size)


def generate_markov_chain(size, letters=b"abcd", order=2, seed=0):
    """A Markov source with random transition probabilities."""
    rng = random.Random(seed)
    states = len(letters) ** order
    rows = [[rng.random() ** 2 + 0.02 for _ in letters] for _ in range(states)]
    draws = [iter(()) for _ in range(states)]
    data, state = bytearray(), 0
    while len(data) < size:
        symbol = next(draws[state], None)
        if symbol is None:
            draws[state] = iter(rng.choices(range(len(letters)), rows[state], k=256))
            continue
        data.append(letters[symbol])
        state = (state * len(letters) + symbol) % states
    return bytes(data)


def generate_genome(size, seed=0):
    """FASTA of mutated copies, on both strands, of a gene with codon structure."""
    rng = random.Random(seed)
    codons = [bytes(rng.choices(b"ACGT", k=3)) for _ in range(20)]
    gene = b"".join(rng.choices(codons, k=700))
    strands = (gene, gene[::-1].translate(bytes.maketrans(b"ACGT", b"TGCA")))
    copies = b"".join(rng.choices(strands, k=size // len(gene) + 1))
    bases = bytes(base if rng.random() > 0.02 else rng.choice(b"ACGT") for base in copies)
    lines = (bases[start : start + 70] + b"\n" for start in range(0, len(bases), 70))
    return (b">genes\n" + b"".join(lines))[:size]


def generate_arm64_code(size, seed=0):
    """A few instructions, returns, and BL and ADRP instructions with a few targets."""
    rng = random.Random(seed)
    instructions = [rng.randrange(1 << 31) for _ in range(40)] + [0xD65F03C0] * 4
    targets, code = [rng.randrange(size) for _ in range(20)], []
    while 4 * len(code) < size:
        code += rng.choices(instructions, k=4)
        code.append(0x94000000 | (rng.choice(targets) // 4 - len(code)) & 0x3FFFFFF)
        page = (rng.choice(targets) >> 12) - (len(code) >> 10)
        code.append(0x90000000 | (page & 3) << 29 | (page >> 2 & 0x7FFFF) << 5)
    return struct.pack(f"<{len(code)}I", *code)[:size]
