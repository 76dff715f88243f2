"""The first context of each model of the corrections."""

from itertools import accumulate

from jmcode.kernels.deflate.corrections import NUMBER_SIZE
from jmcode.kernels.deflate.layout import CODED_COLUMN_COUNT, CONTEXT_COUNT

(
    COLUMN,
    BLOCK_FIELD,
    HEADER_FIELD,
    CODE_LENGTH_MISS,
    CODE_LENGTH_DELTA,
    CONFIDENT_MISS,
    TOKEN_MISS,
    IS_LITERAL,
    IS_LONGER,
    LENGTH_DELTA,
    IS_CANDIDATE,
    DISTANCE,
    _END,
) = accumulate(
    (
        CODED_COLUMN_COUNT * NUMBER_SIZE,
        8 * NUMBER_SIZE,
        4 * NUMBER_SIZE,
        256,
        4 * NUMBER_SIZE,
        1,
        4096,
        256,
        64,
        128 * NUMBER_SIZE,
        512,
        NUMBER_SIZE,
    ),
    initial=0,
)
assert _END <= CONTEXT_COUNT
