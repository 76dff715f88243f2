"""Golden archives of the mix engines, for every profile and with the largest tables."""

from unittest.mock import patch

import samples

import jmcode
from jmcode.codecs.mix import parameter_search
from jmcode.codecs.mix.parameters import make_line_layout, make_record_layout
from jmcode.codecs.mix.presets import DataClass

LAYOUTS = {DataClass.RECORDS: make_record_layout(13, 1), DataClass.IMAGE: make_record_layout(48, 3)}
# Enough slots for every other table to reach its engine's limit.
LARGE_SLOT_BITS = 22


def compress_with_profile(data, preset, data_class):
    candidates = [(data_class, LAYOUTS.get(data_class, make_line_layout(ord(","))))]
    with patch.object(parameter_search, "_detect_data_classes", return_value=candidates):
        return jmcode.compress(data, preset=preset, model="mix")


def generate_cases():
    opcodes = b"".join(bytes([0x66, code, code, 0x25, 0x0F, code, 0x84, 0]) for code in range(256))
    mixture = samples.generate_table(300) + samples.generate_json_lines(300) + opcodes[::5]
    code = opcodes + samples.generate_machine_code(1000)
    long_text = samples.generate_json_lines(280_000) + samples.generate_prose(6000)
    for preset in ("fast", "default", "best"):
        archives = [compress_with_profile(mixture, preset, data_class) for data_class in DataClass]
        yield f"mix-{preset}-profiles", mixture * len(archives), b"".join(archives)
        yield f"mix-{preset}-x86", code, compress_with_profile(code, preset, DataClass.X86_CODE)
        with patch.object(parameter_search, "_compute_slot_bits", return_value=LARGE_SLOT_BITS):
            archive = compress_with_profile(long_text, preset, DataClass.MARKUP)
        yield f"mix-{preset}-large-tables", long_text, archive
