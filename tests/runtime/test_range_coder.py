import numpy as np
import pytest
from probes import compile_probe

from jmcode.kernels.common import range_coder
from jmcode.kernels.common.interface import OVERFLOW, Bytes, Int64s
from jmcode.kernels.common.jit import jit_inline
from jmcode.kernels.common.range_coder import TOTAL


@jit_inline
def code_symbols(decoding: bool, symbols: Bytes, code: Bytes, boundaries: Int64s) -> int:
    coder = range_coder.create_coder()
    range_coder.start_coder(decoding, coder, code)
    for index in range(len(symbols)):
        if decoding:
            target = range_coder.decode_target(coder)
            symbols[index] = 0
            while boundaries[symbols[index] + 1] <= target:
                symbols[index] += 1
        interval = boundaries[symbols[index] :]
        range_coder.code_interval(decoding, coder, code, interval[0], interval[1])
    return 0 if decoding else range_coder.finish_coder(coder, code)


@pytest.fixture(scope="module")
def run_coder():
    return compile_probe(code_symbols)


BOUNDARIES = {
    "even": [0, TOTAL // 2, TOTAL],
    "thirds": [0, TOTAL // 3, 2 * TOTAL // 3, TOTAL],
    "minimum frequencies": [0, 1, TOTAL - 1, TOTAL],
    "narrow middle interval with long carries": [0, TOTAL // 2 - 1, TOTAL // 2 + 1, TOTAL],
}


@pytest.mark.parametrize("boundaries", BOUNDARIES.values(), ids=BOUNDARIES)
def test_round_trip_at_the_ideal_length(run_coder, boundaries):
    boundaries = np.array(boundaries)
    rng = np.random.default_rng(1)
    for length in [*range(200), 50_000]:
        symbols = rng.integers(len(boundaries) - 1, size=length, dtype=np.uint8)
        code = bytearray(4 * length + 8)
        size = run_coder(False, symbols, code, boundaries)
        ideal = -np.log2(np.diff(boundaries)[symbols] / TOTAL).sum() / 8
        assert size <= ideal * 1.002 + 2
        decoded = np.empty_like(symbols)
        run_coder(True, decoded, code[:size], boundaries)
        assert np.array_equal(decoded, symbols)


def test_rare_symbols_cost_no_precision(run_coder):
    boundaries = np.array([0, TOTAL // 100_000, TOTAL])
    symbols = (np.random.default_rng(2).random(10**7) > 1e-5).astype(np.uint8)
    ideal = -(np.bincount(symbols) * np.log2(np.diff(boundaries) / TOTAL)).sum() / 8
    assert abs(run_coder(False, symbols, bytearray(1000), boundaries) - ideal) < 2


def test_a_buffer_fits_exactly_or_overflows(run_coder):
    boundaries = np.array(BOUNDARIES["thirds"])
    for length in range(1, 100):
        symbols = np.random.default_rng(length).integers(3, size=length, dtype=np.uint8)
        large_buffer = bytearray(100)
        size = run_coder(False, symbols, large_buffer, boundaries)
        exact_buffer = bytearray(size)
        assert run_coder(False, symbols, exact_buffer, boundaries) == size
        assert exact_buffer == large_buffer[:size]
        assert size == 0 or run_coder(False, symbols, bytearray(size - 1), boundaries) == OVERFLOW


@pytest.mark.parametrize("code", [b"", b"\xff" * 64, bytes(range(64))])
def test_any_bytes_decode_to_valid_symbols(run_coder, code):
    symbols = np.empty(1000, np.uint8)
    run_coder(True, symbols, code, np.array(BOUNDARIES["thirds"]))
    assert symbols.max() <= 2
