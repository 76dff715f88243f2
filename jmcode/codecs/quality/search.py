"""Chooses the model parameters for a stream of scores, and encodes it."""

from jmcode.block.interface import BodyPlan, Stream
from jmcode.block.settings import Preset
from jmcode.codecs.quality import engine
from jmcode.codecs.quality.parameters import MAX_ALPHABET_SIZE, Parameters, serialize_parameters
from jmcode.codecs.quality.presets import list_parameters
from jmcode.codecs.rans_buffers import create_encoder_buffers, finish_body
from jmcode.kernels.common.interface import UInt32s
from jmcode.kernels.quality.layout import MAX_DEPTH, ReadContext
from jmcode.runtime.buffers import allocate_zeros
from jmcode.runtime.loader import Kernel

_COUNT_SCORES = Kernel("quality.histogram.count_scores")
_NANOSECONDS_PER_CONTEXT = 6


def plan_scores(stream: Stream, preset: Preset, max_table_memory: int) -> BodyPlan | None:
    counts = allocate_zeros(UInt32s, 1024)
    _COUNT_SCORES(stream.data, counts)
    histogram = {score: count for score, count in enumerate(counts[:256]) if count}
    if len(histogram) > MAX_ALPHABET_SIZE:
        return None
    context = stream.side_information
    read_count = len(context.read_lengths) if isinstance(context, ReadContext) else 0
    read_length = len(stream.data) // max(read_count, 1)
    models = list_parameters(preset, histogram, read_length)
    candidates = [each for each in models if engine.compute_table_memory(each) <= max_table_memory]
    if not candidates:  # The default's last model fits any limit.
        candidates = [*list_parameters("default", histogram, read_length)][-1:]

    def encode_body(size_limit: int) -> bytes | None:
        best = None
        for parameters in candidates:
            best = encode_scores(parameters, stream, len(best) if best else size_limit) or best
        return best

    decoding_time = _NANOSECONDS_PER_CONTEXT * len(candidates[0].contexts) * len(stream.data)
    return BodyPlan(encode_body, decoding_time, lambda: None)


def encode_scores(parameters: Parameters, stream: Stream, size_limit: int) -> bytes | None:
    header, scores = serialize_parameters(parameters), stream.data
    buffers = create_encoder_buffers(len(scores), MAX_DEPTH, size_limit - len(header) - 1)
    word_count = engine.code_scores(False, parameters, scores, stream.side_information, buffers)
    return finish_body(header, buffers, word_count)
