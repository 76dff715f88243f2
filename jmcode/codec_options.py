"""Validation of the keywords that the numcodecs and Zarr codecs store as their configuration."""

from jmcode.stream.options import Options, parse_options


def check_codec_options(keywords: Options) -> None:
    if keywords.get("reference") is not None:
        raise ValueError("reference cannot be stored in an array's metadata")
    parse_options(**keywords)
