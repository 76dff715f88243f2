"""Run-length coding, for streams that consist of long runs of one byte."""
