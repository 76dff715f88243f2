"""Containers of deflate streams, written with the standard library."""

import io
import struct
import zipfile
import zlib


def make_deflate(data, level=6, window_bits=15, memory_level=8, strategy=0, flush_interval=None):
    """Return a zlib stream, or a gzip member for `window_bits` 31, or raw data for -15."""
    compressor = zlib.compressobj(level, zlib.DEFLATED, window_bits, memory_level, strategy)
    chunks = []
    for start in range(0, len(data), flush_interval or len(data) or 1):
        chunks.append(compressor.compress(data[start : start + (flush_interval or len(data))]))
        if flush_interval:
            chunks.append(compressor.flush(zlib.Z_SYNC_FLUSH))
    return b"".join(chunks) + compressor.flush()


def make_gzip(data, level=6, **keywords):
    return make_deflate(data, level, 31, **keywords)


def make_bgzf(data, member_size=60_000):
    members = []
    for start in range(0, len(data), member_size):
        body = make_gzip(data[start : start + member_size])[10:]
        header = b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0"
        members.append(header + struct.pack("<H", len(body) + 17) + body)
    return b"".join(members)


class _UnseekableFile(io.BytesIO):
    def seek(self, *arguments):
        raise OSError("not seekable")


def make_zip(members, has_descriptors=False):
    output = _UnseekableFile() if has_descriptors else io.BytesIO()
    with zipfile.ZipFile(output, "w") as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return output.getvalue()


def make_png(data, chunk_sizes=(8192,)):
    """Return `data` as the image data of a PNG, in chunks whose sizes cycle."""
    stream, chunks = zlib.compress(data), [(b"IHDR", bytes(13))]
    while stream:
        size = chunk_sizes[(len(chunks) - 1) % len(chunk_sizes)]
        chunks.append((b"IDAT", stream[:size]))
        stream = stream[size:]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        len(body).to_bytes(4) + kind + body + zlib.crc32(kind + body).to_bytes(4)
        for kind, body in [*chunks, (b"IEND", b"")]
    )
