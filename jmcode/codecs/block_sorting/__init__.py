"""Block sorting: the Burrows-Wheeler transform and an adaptive model of its runs."""
