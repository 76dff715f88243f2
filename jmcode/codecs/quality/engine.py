"""Builds the kernel's tables from model parameters, and calls it in either direction."""

from array import array
from itertools import accumulate

from jmcode.codecs.quality.parameters import Parameters, count_bins
from jmcode.codecs.quality.tree import Tree
from jmcode.kernels.common.interface import Float32s
from jmcode.kernels.common.rans_layout import Buffers
from jmcode.kernels.quality.layout import LOGIT_SCALE, RADIX, Model, ReadContext
from jmcode.runtime.buffers import allocate_zeros
from jmcode.runtime.loader import Kernel
from jmcode.runtime.progress import get_progress

# Without side information, each segment is one read, and every base is A.
_NO_CONTEXT = ReadContext(read_lengths=memoryview(b""), bases=memoryview(b"\0"))
_CODE_SCORES = Kernel("quality.engine.code_scores", [(False,), (True,)])


def code_scores(
    decoding: bool,
    parameters: Parameters,
    scores: memoryview,
    side_information: object,
    buffers: Buffers,
) -> int:
    """Decode `scores`, or encode them and return the code's word count or OVERFLOW."""
    context = side_information if isinstance(side_information, ReadContext) else _NO_CONTEXT
    model = _build_model(parameters)
    return _CODE_SCORES(decoding, scores, context, buffers, model, get_progress())


def compute_table_memory(parameters: Parameters) -> int:
    node_count = len(Tree(parameters.groups).children) // RADIX
    return 8 * RADIX * node_count * sum(map(count_bins, parameters.contexts))


def _build_model(parameters: Parameters) -> Model:
    training, groups, contexts = parameters
    tree = Tree(groups)
    *bin_offsets, bin_count = accumulate(map(count_bins, contexts), initial=0)
    row_count = bin_count * len(tree.children) // RADIX
    initial_rate = training.learning_rate / 128 * LOGIT_SCALE
    terms = (field for context in contexts for term in context for field in term)
    return Model(
        alphabet_size=tree.alphabet_size,
        paths=memoryview(tree.paths),
        children=memoryview(tree.children),
        terms=memoryview(array("i", terms)),
        bin_offsets=memoryview(array("i", bin_offsets)),
        biases=memoryview(tree.biases),
        weights=allocate_zeros(Float32s, row_count * RADIX),
        rates=allocate_zeros(Float32s, row_count * RADIX),
        initial_rate=initial_rate,
        # A rate is about initial_rate / sqrt(1 + summed squared errors / rate_delay).
        rate_decay=1 / (2 * training.rate_delay * initial_rate * initial_rate),
        warmup_steps=1 << training.warmup_bits,
        min_update_fraction=training.min_update_fraction / 255,
    )
