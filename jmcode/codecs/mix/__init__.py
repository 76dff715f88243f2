"""Context mixing over bytes."""
