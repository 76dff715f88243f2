"""The x86 filter, which any codec may use."""

from jmcode.runtime.loader import Kernel

# Arguments: data (converted in place), the offset of its first byte, is_inverse.
convert_x86_addresses = Kernel("branch_filter.x86.convert_addresses")
