"""The encoder's choices for each preset. No archive depends on them."""

from jmcode.block.settings import Preset

# Indices into `format_tables.RECORD_PROFILES`.
RECORD_PROFILE_INDICES: dict[Preset, int] = {"fastest": 0, "fast": 0, "default": 1, "best": 2}
# The bytes of a reference that prime a block's model: this many for each byte of the block.
PRIMING_RATIOS: dict[Preset, int] = {"fastest": 1, "fast": 2, "default": 4, "best": 16}
