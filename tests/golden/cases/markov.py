"""Markov bodies with the `formula` schedule, which automatic selection uses for short input."""

import random

import jmcode


def generate_cases():
    generator = random.Random(0)
    for name, size, options in (
        ("two-states", 2, {"order": 1}),
        ("eight-states", 8, {"order": 1}),
        ("tree", 2, {"tree": ["1", "10", "00"]}),
    ):
        symbols = [0]
        for _ in range(3000):
            symbols.append(symbols[-1] if generator.random() < 0.9 else generator.randrange(size))
        contents = bytes(symbols)
        yield (
            f"markov-formula-{name}",
            contents,
            jmcode.compress(contents, model="auto", **options),
        )
