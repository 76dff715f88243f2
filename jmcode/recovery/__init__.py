"""Recovery of the intact blocks of damaged and truncated archives."""
