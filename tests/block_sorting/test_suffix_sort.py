"""The suffix sort, against sorting by comparison."""

import random
from itertools import pairwise, product

import pytest
import samples

from jmcode.codecs.block_sorting import suffix_sort
from jmcode.kernels.common.interface import UInt32s
from jmcode.runtime.buffers import allocate_zeros


@pytest.fixture(autouse=True, params=["unfiltered", "filtered"])
def select_top_level(request, monkeypatch):
    min_size = 1 if request.param == "filtered" else 1 << 30
    monkeypatch.setattr(suffix_sort, "_MIN_FILTERED_SIZE", min_size)


def check_suffix_order(text):
    entries = allocate_zeros(UInt32s, len(text))
    suffix_sort.sort_suffixes(memoryview(text), entries)
    positions = [entry >> 8 for entry in entries]
    assert sorted(positions) == list(range(len(text)))
    assert all(text[left:] < text[right:] for left, right in pairwise(positions))
    assert all(entry & 0xFF == text[(entry >> 8) - 1] for entry in entries if entry >> 8)


def generate_fibonacci_word(size):
    shorter, word = b"a", b"ab"
    while len(word) < size:
        shorter, word = word, word + shorter
    return word[:size]


def test_every_short_text_sorts():
    for length in range(1, 6):
        for text in product(b"\x00\x01\xff", repeat=length):
            check_suffix_order(bytes(text))


@pytest.mark.parametrize(
    "alphabet", [b"ab", b"\x00\xfe\xff", b"abcdef", bytes(range(256))], ids=len
)
def test_random_texts_with_runs_and_repeats_sort(alphabet):
    rng = random.Random(len(alphabet))
    for size in (63, 64, 65, 127, 128, 129, *rng.sample(range(130, 4000), 25)):
        words = [
            bytes(rng.choices(alphabet, k=rng.randrange(1, 9))) * rng.choice([1, 1, 1, 7, 14, 130])
            for _ in range(rng.choice([1, 3, 30, 1000]))
        ]
        check_suffix_order(b"".join(rng.choices(words, k=size))[:size])


HARD_TEXTS = {
    "one run": bytes(5000),
    "period 2": b"ab" * 2500,
    "period 2, descending": b"ba" * 2500 + b"b",
    "ascending": bytes(sorted(samples.generate_random_bytes(5000))),
    "descending": bytes(sorted(samples.generate_random_bytes(5000), reverse=True)),
    "Fibonacci word": generate_fibonacci_word(10_000),
    "Thue-Morse word": bytes(index.bit_count() % 2 for index in range(8192)),
    "growing runs": b"".join(b"a" * length + b"b" for length in range(150)),
    "random bytes, twice": samples.generate_random_bytes(3000) * 2,
    "prose": samples.generate_prose(20_000),
}


@pytest.mark.parametrize("name", HARD_TEXTS)
def test_hard_text_sorts(name):
    check_suffix_order(HARD_TEXTS[name])


def test_reduced_texts_sum_to_less_than_the_input(monkeypatch):
    lengths, sort_names = [], suffix_sort._SORT_NAMES

    def record_length(is_final, text, level):
        lengths.append(0 if is_final else len(text))
        return sort_names(is_final, text, level)

    monkeypatch.setattr(suffix_sort, "_SORT_NAMES", record_length)
    text = generate_fibonacci_word(100_000)
    suffix_sort.sort_suffixes(memoryview(text), allocate_zeros(UInt32s, len(text)))
    assert len(text) / 2 < sum(lengths) < len(text)
