"""The inverse FASTQ transform as docs/format-fastq.md specifies it, independent of the kernels."""

from array import array
from collections import defaultdict, deque
from itertools import islice


def decode_zigzag(value):
    return -(value + 1) // 2 if value % 2 else value // 2


def split_columns(stream):
    words = iter(array("I", bytes(stream)))
    lengths = list(islice(words, next(words)))
    return [deque(islice(words, length)) for length in lengths]


class NameDecoder:
    def __init__(self, columns):
        self.columns, self.templates, self.numbers = columns, defaultdict(lambda: (b"", 0)), {}
        self.dictionaries, self.insert_counts = defaultdict(dict), defaultdict(int)

    def read_template(self, field):
        if entry := self.columns[73 + field].popleft():
            return self.dictionaries[field].get(entry - 1, (b"", 0))
        length = self.columns[137 + field].popleft()
        prefix = bytes(self.columns[169 + field].popleft() for _ in range(length))
        template = prefix, self.columns[105 + field].popleft()
        self.dictionaries[field][self.insert_counts[field] % 64] = template
        self.insert_counts[field] += 1
        return template

    def read_name(self):
        name = b""
        for field in range(32):
            if field % 16 == 0:
                operations = self.columns[7 + field // 16].popleft()
            operations, operation = divmod(operations, 4)
            if operation == 3:
                self.templates[field] = self.read_template(field)
            prefix, suffix = self.templates[field]
            name += prefix
            if suffix >= 256:
                if operation == 1:
                    self.numbers[field] += decode_zigzag(self.columns[9 + field].popleft())
                elif operation:
                    self.numbers[field] = self.columns[41 + field].popleft()
                name += b"%d" % self.numbers[field]
            if suffix % 256 == 10:
                return name
            name += bytes([suffix % 256])
        raise AssertionError("a name has more than 32 fields")


def apply_differences(bases, scores, first_class, alphabet, columns):
    letters = bytearray(alphabet[base] for base in bases)
    for index, score in enumerate(scores):
        letter_class = first_class + score // 2 % 64
        if gaps := columns[201 + letter_class]:
            gaps[0] -= 1
            if gaps[0] < 0:
                gaps.popleft()
                value = columns[329 + letter_class].popleft()
                letters[index] = alphabet[bases[index] ^ value] if value < 4 else value - 4
    return bytes(letters)


def join_reference(header, streams):
    text, columns, reference, all_scores = map(bytes, streams)
    alphabet = [b"ACGT", b"ACGU", b"acgt", b"acgu"][header.alphabet_index]
    columns, text, scores = split_columns(columns), iter(text), []
    names, remaining_scores = NameDecoder(columns), iter(all_scores)
    block, next_position, position, strand, line_format = b"", header.contigs_size, 0, 0, 0
    for _ in range(header.read_count):
        flags, length = columns[0].popleft(), columns[6].popleft()
        line = scores[-columns[5].popleft()] if flags & 64 else islice(remaining_scores, length)
        scores.append(bytes(line))
        if flags & 1:
            position, strand = columns[3].popleft(), flags & 4
        elif flags & 2:
            position += decode_zigzag(columns[4].popleft()) * (-1 if strand else 1)
            strand ^= flags & 4
        if flags & 3:
            bases = reference[position : position + length]
            bases = [3 - base for base in bases[::-1]] if strand else bases
        else:
            bases, next_position = reference[next_position:][:length], next_position + length
        line = scores[-1] if flags & 8 else b""
        letters = apply_differences(bases, line, 64 if flags & 3 else 0, alphabet, columns)
        block += bytes(islice(text, columns[2].popleft() if flags & 32 else 0))
        line_format = columns[1].popleft() if flags & 16 else line_format
        name, width = names.read_name(), line_format // 4 or length or 1
        for marker, line in (
            (b"@" + name, letters),
            (b"+" + name * (line_format >> 1 & 1), scores[-1]),
        ):
            lines = [marker, *(line[i : i + width] for i in range(0, length or 1, width)), b""]
            block += (b"\r\n" if line_format & 1 else b"\n").join(lines)
    assert not any(columns)
    return block + bytes(text)
