"""The errors that reading an archive can raise."""


class JmcodeError(Exception):
    """An archive is damaged, truncated, foreign, too new, or past a limit."""


class TruncatedError(JmcodeError, EOFError):
    """The input ends inside an archive. As in `lzma`, that is an EOFError."""

    def __init__(self, message: str = "truncated archive: unexpected end of input") -> None:
        super().__init__(message)


class NewerFormatError(JmcodeError):
    """An intact archive uses a format feature that this release lacks."""


class MemoryLimitError(JmcodeError):
    """Decoding a block needs more memory than the limit allows."""


def make_damage_error(cause: str) -> JmcodeError:
    return JmcodeError(f"damaged archive: {cause}")


def make_version_error(feature: str) -> JmcodeError:
    return NewerFormatError(f"made by a newer jmcode ({feature}); upgrade to read it")
