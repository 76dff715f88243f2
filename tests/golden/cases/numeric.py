"""Golden archives of the numeric codec and the regions transform."""

import zlib

import numpy as np
import samples
from framing import forge_archive
from numeric.array_samples import generate_audio, generate_field, pack_npy, pack_wav

import jmcode
from jmcode.block.registry import NUMERIC
from jmcode.codecs.numeric.parameters import PredictiveParameters
from jmcode.codecs.numeric.search import PredictivePlan
from jmcode.kernels.numeric.layout import Elements


def generate_cases():
    rng = np.random.default_rng(0)
    masked = (generate_field((12, 50), 3).round() / 100).astype(">f4")
    masked[3:9, 10:30], masked[1, 1], masked[10, 5] = -1e34, np.nan, -0.0
    keys = rng.integers(0, 50, 30_000)
    table = np.stack([keys, (keys * 7 + rng.integers(0, 16, 30_000)) ** 3, keys[::-1]]) ** 2
    wide = np.exp(generate_field((3000,), 2)) * rng.choice([-1, 1], 3000)
    runs = generate_field((5000,), 9).repeat(rng.integers(1, 6, 5000))
    two_steps = generate_field((2, 40_000), 40).round() / [[2440], [1000]]
    between_text = samples.generate_prose(9001).join([b"", two_steps.astype("f4").tobytes(), b""])
    triangle = np.triu(np.random.default_rng(1).normal(size=(24, 24)).astype("f4"))
    cases = {
        "symmetric": (pack_npy(triangle + triangle.T), "fast"),
        "masked-decimals": (pack_npy(masked), "fast"),
        "categories": (pack_npy(rng.normal(size=9)[rng.geometric(0.5, 2000) % 9]), "fast"),
        "timestamps": (pack_npy(rng.integers(1, 99, 900).cumsum() * 1000 + 2**60), "fast"),
        "audio-24": (pack_wav(generate_audio(5000, 900), 3), "best"),
        "volume": (pack_npy(generate_field((6, 40, 50), 1).astype("f4")), "default"),
        "half-floats": (pack_npy(rng.normal(size=20_000).astype("f2")), "default"),
        "widened-floats": (pack_npy(rng.normal(size=3000).astype("f4").astype("f8")), "fast"),
        "wide-range": (pack_npy(wide), "fastest"),
        "polynomial": (pack_npy(np.sin(np.arange(6000) / 300)), "fast"),
        "runs": (pack_npy(runs), "fast"),
        "successors": (pack_npy(np.stack([keys, keys**5 + rng.integers(0, 2, 30_000)])), "fast"),
        "contexts": (pack_npy(table), "default"),
        "detected": (between_text, "fast"),
    }
    for name, (data, preset) in cases.items():
        yield f"numeric-{name}", data, jmcode.compress(data, preset=preset)
    yield "numeric-diverging-weights", *generate_diverging_case()


def generate_diverging_case():
    """Return data on which the weights are halved, and its archive, which also has successors."""
    table = np.random.default_rng(4).integers(0, 1 << 30, (130, 3)).astype("<u4")
    table[:, 0].sort()
    table[:30] >>= 8
    table[14, 1] = 1 << 30
    data = table.tobytes()
    parameters = PredictiveParameters(
        channel_count=3,
        base_distance=3,
        solve_interval=16,
        successor_distance=1,
        successor_bits=3,
        group_distances=(1, 5, 9, 13),
    )
    plan = PredictivePlan(Elements(memoryview(data), table.size, 4, False), parameters, b"", 0)
    payload = bytes([NUMERIC.id, 3]) + plan.encode_array(2 * len(data))
    return data, forge_archive(payload, len(data), zlib.crc32(data))
