"""The protocols that the `decoder` and `encoder` modules of codecs and transforms satisfy.

A decoder is frozen at its release. An encoder may change or be deleted.
"""

from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeVar, runtime_checkable

from jmcode.block.fields import FieldReader
from jmcode.block.settings import Settings

if TYPE_CHECKING:
    from jmcode.block.statistics import Statistics
    from jmcode.kernels.deflate.layout import ScanBuffers

MAX_BLOCK_SIZE = 64 << 20


class DataType(Enum):
    """What a stream holds. It selects the candidates in `strategies`."""

    UNKNOWN = auto()  # To be replaced by the result of `detection`.
    TEXT = auto()
    BINARY = auto()
    FASTA = auto()
    BARE_BASES = auto()  # Nucleotide letters with at most four byte values in all.
    NUCLEOTIDES = auto()  # Bytes 0 to 3.
    READ_BASES = auto()  # Bytes 0 to 3 from the FASTQ transform.
    QUALITIES = auto()  # Read lengths and quality scores from the FASTQ transform.
    INTEGER_COLUMNS = auto()  # Columns of 32-bit integers, after their count and lengths.
    NUMERIC = auto()  # An array from the regions transform, with a dtype.
    WORD_CODES = auto()  # Text from the dictionary transform.
    CODED = auto()  # Entropy-coded by a transform, and therefore stored.
    BYTES = auto()  # The output of a transform, for the general-purpose codecs only.


class Stream(NamedTuple):
    """The input of an encoder. The type and shape are hints, which may be wrong."""

    data: memoryview
    data_type: DataType = DataType.UNKNOWN
    dtype: str = ""  # A NumPy type string, such as "<f4".
    shape: tuple[int, ...] = ()
    array_offset: int = 0  # Where in `data` the array of `dtype` and `shape` starts.
    # The deflate streams in `data`, then those nested in them. None means not yet searched.
    deflate_levels: "tuple[ScanBuffers, ...] | None" = None
    # What `derive_side_information` of the transform that made this stream returns for it.
    side_information: object = None


class BodyPlan(NamedTuple):
    """A codec's parameters for one stream, chosen before the slow part of encoding."""

    # Given `size_limit`, returns the body, or None if that is not shorter than `size_limit`.
    encode_body: Callable[[int], bytes | None]
    # The approximate decoding time in nanoseconds, from a fixed model, if there is one.
    decoding_time: float | None
    # Extrapolates the body's size from `Statistics.sample`. None means no reliable estimate.
    estimate_size: Callable[[], float | None]
    # Code bytes per input byte on `Statistics.sample`, even if repeats make an estimate unreliable.
    measure_sample_rate: Callable[[], float | None] = lambda: None
    # Once the body is the shortest so far: whether later stages can be skipped.
    is_conclusive: Callable[[], bool] = lambda: True


class TransformOutput(NamedTuple):
    """An empty header with the unchanged data only gives new hints to the later stages."""

    header: bytes
    streams: Sequence[Stream]
    # Given the size of each stream's payload: whether later candidates can be skipped.
    is_conclusive: Callable[[Sequence[int]], bool] = lambda payload_sizes: True
    is_checked: bool = False  # The encoder has already called `selection.is_invertible`.


class TransformHeader(Protocol):
    @property
    def stream_sizes(self) -> Sequence[int]: ...


Header = TypeVar("Header")
StreamsHeader = TypeVar("StreamsHeader", bound=TransformHeader)


class Decoder(Protocol[Header]):
    def parse_header(self, reader: FieldReader, decoded_size: int) -> Header:
        """Read and check every field that a kernel relies on, without allocating tables."""

    def describe_header(self, header: Header) -> str:
        """Return the model in a few words, for `jmcode list`."""

    def compute_decoder_memory(self, header: Header) -> int:
        """Return the bytes that decoding allocates, including the output."""


class CodecDecoder(Decoder[Header], Protocol[Header]):
    def decode_body(self, header: Header, coded_data: memoryview) -> memoryview:
        """Decode the bytes that follow the header."""


class TransformDecoder(Decoder[StreamsHeader], Protocol[StreamsHeader]):
    def invert_transform(self, header: StreamsHeader, streams: Sequence[memoryview]) -> memoryview:
        """Rebuild the input from untrusted streams of the sizes in `header.stream_sizes`."""


@runtime_checkable
class SideInformationSource(Protocol):
    """Optional for a transform's decoder, so that a codec can model one stream given others.

    The result replaces the field `side_information` of the next stream's header, if it has one.
    """

    def derive_side_information(self, header: Any, streams: Sequence[memoryview]) -> object:
        """Return what the next stream's codec may use of the untrusted `streams` before it."""

    def compute_side_information_memory(self, header: Any) -> int: ...


class Encoder(Protocol):
    def compute_encoder_memory(self, input_size: int, settings: Settings) -> int:
        """Return the maximum bytes that this encoder allocates, including its output."""


@runtime_checkable
class FallbackEncoder(Protocol):
    """Needed by the encoder of a method in `strategies.FALLBACKS`."""

    def estimate_size(self, stream: Stream, statistics: "Statistics") -> float:
        """Return the approximate size of the body, in a small fraction of the time to encode it."""


class CodecEncoder(Encoder, Protocol):
    def plan_body(
        self, stream: Stream, statistics: "Statistics", settings: Settings
    ) -> BodyPlan | None:
        """Return None if the codec does not apply to `stream`."""


class TransformEncoder(Encoder, Protocol):
    def apply_transform(
        self, stream: Stream, statistics: "Statistics", settings: Settings
    ) -> TransformOutput | None:
        """Return None if the transform does not apply to `stream`. The input stays unchanged."""
