"""The state of the name fields, which the forward and inverse transforms share.

A field is a prefix, an optional decimal number, and a separator byte. Its template is everything
but the number, packed as the prefix's offset in the block, its length, and the suffix: the
separator, plus HAS_NUMBER.
"""

from typing import NamedTuple

from jmcode.kernels.common.interface import Bytes, Int64s
from jmcode.kernels.common.jit import jit_inline
from jmcode.kernels.common.spans import define_local_span
from jmcode.kernels.fastq.layout import MAX_FIELD_COUNT, TEMPLATES_PER_FIELD

# The separator of a name's last field.
END_OF_NAME = ord("\n")
HAS_NUMBER = 256
SUFFIX_MASK = 511
_OFFSET_BITS = 27

create_field_array = define_local_span(Int64s, MAX_FIELD_COUNT)
create_dictionary = define_local_span(Int64s, MAX_FIELD_COUNT * TEMPLATES_PER_FIELD)


class Fields(NamedTuple):
    # For each field, its values in the previous name that had it.
    templates: Int64s
    numbers: Int64s
    # For each field, a ring buffer of templates, and the number inserted.
    dictionary: Int64s
    insert_counts: Int64s


@jit_inline
def pack_template(offset: int, length: int, suffix: int) -> int:
    return (offset << _OFFSET_BITS | length) << 9 | suffix


@jit_inline
def get_prefix(data: Bytes, template: int) -> Bytes:
    return data[template >> 9 + _OFFSET_BITS :][: template >> 9 & (1 << _OFFSET_BITS) - 1]


@jit_inline
def insert_template(fields: Fields, field: int, template: int) -> int:
    """Replace the oldest entry of `field`, and return its index in `fields.dictionary`."""
    index = field * TEMPLATES_PER_FIELD + fields.insert_counts[field] % TEMPLATES_PER_FIELD
    fields.dictionary[index] = template
    fields.insert_counts[field] += 1
    return index
