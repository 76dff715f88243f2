"""Detection of the pages that can be holes in a sparse file."""

import re
from collections.abc import Iterator

_PAGE_SIZE = 4096
_ZERO_PAGE = bytes(_PAGE_SIZE)
_ZERO_BYTE = re.compile(b"\0")


def find_holes(data: memoryview, file_offset: int) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each run of zero pages in `data`, written at `file_offset`."""
    first_page = -file_offset % _PAGE_SIZE
    start = end = 0
    for match in _ZERO_BYTE.finditer(bytes(data[first_page::_PAGE_SIZE])):
        page = first_page + match.start() * _PAGE_SIZE
        if bytes(data[page : page + _PAGE_SIZE]) == _ZERO_PAGE:
            if page != end:
                if start < end:
                    yield start, end
                start = page
            end = page + _PAGE_SIZE
    if start < end:
        yield start, end
