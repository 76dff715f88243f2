"""The transform that separates numeric arrays from the other bytes of a stream."""
