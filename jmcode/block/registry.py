"""The codecs and transforms, by the ID that starts a payload. An ID is never reused.

Modules are imported when a stream needs them, to keep start-up short.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from jmcode.block.interface import CodecDecoder, CodecEncoder, TransformDecoder, TransformEncoder


class Codec(NamedTuple):
    id: int
    name: str
    load_decoder: Callable[[], CodecDecoder[Any]]
    load_encoder: Callable[[], CodecEncoder] | None  # None if no strategy selects the codec.


class Transform(NamedTuple):
    id: int
    name: str
    load_decoder: Callable[[], TransformDecoder[Any]]
    load_encoder: Callable[[], TransformEncoder]


def _load_stored_decoder() -> CodecDecoder[Any]:
    from jmcode.codecs.stored import decoder

    return decoder


def _load_markov_decoder() -> CodecDecoder[Any]:
    from jmcode.codecs.markov import decoder

    return decoder


def _load_markov_encoder() -> CodecEncoder:
    from jmcode.codecs.markov import encoder

    return encoder


def _load_mix_decoder() -> CodecDecoder[Any]:
    from jmcode.codecs.mix import decoder

    return decoder


def _load_mix_encoder() -> CodecEncoder:
    from jmcode.codecs.mix import encoder

    return encoder


def _load_nucleotide_decoder() -> CodecDecoder[Any]:
    from jmcode.codecs.nucleotide import decoder

    return decoder


def _load_nucleotide_encoder() -> CodecEncoder:
    from jmcode.codecs.nucleotide import encoder

    return encoder


def _load_numeric_decoder() -> CodecDecoder[Any]:
    from jmcode.codecs.numeric import decoder

    return decoder


def _load_numeric_encoder() -> CodecEncoder:
    from jmcode.codecs.numeric import encoder

    return encoder


def _load_regions_decoder() -> TransformDecoder[Any]:
    from jmcode.transforms.regions import decoder

    return decoder


def _load_regions_encoder() -> TransformEncoder:
    from jmcode.transforms.regions import encoder

    return encoder


def _load_run_length_decoder() -> CodecDecoder[Any]:
    from jmcode.codecs.run_length import decoder

    return decoder


def _load_run_length_encoder() -> CodecEncoder:
    from jmcode.codecs.run_length import encoder

    return encoder


def _load_fastq_decoder() -> TransformDecoder[Any]:
    from jmcode.transforms.fastq import decoder

    return decoder


def _load_fastq_encoder() -> TransformEncoder:
    from jmcode.transforms.fastq import encoder

    return encoder


def _load_quality_decoder() -> CodecDecoder[Any]:
    from jmcode.codecs.quality import decoder

    return decoder


def _load_quality_encoder() -> CodecEncoder:
    from jmcode.codecs.quality import encoder

    return encoder


def _load_kmer_decoder() -> CodecDecoder[Any]:
    from jmcode.codecs.kmer import decoder

    return decoder


def _load_kmer_encoder() -> CodecEncoder:
    from jmcode.codecs.kmer import encoder

    return encoder


def _load_integers_decoder() -> CodecDecoder[Any]:
    from jmcode.codecs.integers import decoder

    return decoder


def _load_integers_encoder() -> CodecEncoder:
    from jmcode.codecs.integers import encoder

    return encoder


def _load_fasta_decoder() -> TransformDecoder[Any]:
    from jmcode.transforms.fasta import decoder

    return decoder


def _load_fasta_encoder() -> TransformEncoder:
    from jmcode.transforms.fasta import encoder

    return encoder


def _load_deduplication_decoder() -> TransformDecoder[Any]:
    from jmcode.transforms.deduplication import decoder

    return decoder


def _load_deduplication_encoder() -> TransformEncoder:
    from jmcode.transforms.deduplication import encoder

    return encoder


def _load_branch_filter_decoder() -> TransformDecoder[Any]:
    from jmcode.transforms.branch_filter import decoder

    return decoder


def _load_branch_filter_encoder() -> TransformEncoder:
    from jmcode.transforms.branch_filter import encoder

    return encoder


def _load_block_sorting_decoder() -> CodecDecoder[Any]:
    from jmcode.codecs.block_sorting import decoder

    return decoder


def _load_block_sorting_encoder() -> CodecEncoder:
    from jmcode.codecs.block_sorting import encoder

    return encoder


def _load_dictionary_decoder() -> TransformDecoder[Any]:
    from jmcode.transforms.dictionary import decoder

    return decoder


def _load_dictionary_encoder() -> TransformEncoder:
    from jmcode.transforms.dictionary import encoder

    return encoder


def _load_deflate_decoder() -> TransformDecoder[Any]:
    from jmcode.transforms.deflate import decoder

    return decoder


def _load_deflate_encoder() -> TransformEncoder:
    from jmcode.transforms.deflate import encoder

    return encoder


STORED = Codec(0, "stored", _load_stored_decoder, None)
MARKOV = Codec(1, "markov", _load_markov_decoder, _load_markov_encoder)
MIX = Codec(2, "mix", _load_mix_decoder, _load_mix_encoder)
FASTA = Transform(3, "fasta", _load_fasta_decoder, _load_fasta_encoder)
NUCLEOTIDE = Codec(4, "nucleotide", _load_nucleotide_decoder, _load_nucleotide_encoder)
RUN_LENGTH = Codec(5, "run_length", _load_run_length_decoder, _load_run_length_encoder)
DEDUPLICATION = Transform(
    6, "deduplication", _load_deduplication_decoder, _load_deduplication_encoder
)
BRANCH_FILTER = Transform(
    7, "branch_filter", _load_branch_filter_decoder, _load_branch_filter_encoder
)
DICTIONARY = Transform(8, "dictionary", _load_dictionary_decoder, _load_dictionary_encoder)
BLOCK_SORTING = Codec(9, "block_sorting", _load_block_sorting_decoder, _load_block_sorting_encoder)
REGIONS = Transform(10, "regions", _load_regions_decoder, _load_regions_encoder)
NUMERIC = Codec(11, "numeric", _load_numeric_decoder, _load_numeric_encoder)
FASTQ = Transform(12, "fastq", _load_fastq_decoder, _load_fastq_encoder)
QUALITY = Codec(13, "quality", _load_quality_decoder, _load_quality_encoder)
INTEGERS = Codec(14, "integers", _load_integers_decoder, _load_integers_encoder)
KMER = Codec(22, "kmer", _load_kmer_decoder, _load_kmer_encoder)
DEFLATE = Transform(15, "deflate", _load_deflate_decoder, _load_deflate_encoder)

METHODS = {row.id: row for row in list(globals().values()) if isinstance(row, Codec | Transform)}
