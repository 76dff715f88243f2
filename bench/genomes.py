"""Each preset and its peers on the three genomes: whole commands, one thread.

Usage: python bench/genomes.py CORPUS
"""

import sys
from pathlib import Path

from compressors import COMPRESSORS, measure_round_trip, sum_results

# GeCo3 -l 1 on each genome's bare bases, as measured for the corpus. It is not packaged.
GECO3_SIZES = {
    "ecoli_k12.fa": 1_117_083,
    "human_chrX_10M.fa": 2_080_460,
    "pfalciparum.fa": 4_438_274,
}


def main(corpus: Path) -> None:
    genomes = [corpus / "genomes" / name for name in GECO3_SIZES]
    print(f"| | {' | '.join(GECO3_SIZES)} | compress | decompress | memory |")
    print(f"| --- |{' --: |' * (len(genomes) + 3)}")
    print(f"| GeCo3 | {' | '.join(f'{size:,}' for size in GECO3_SIZES.values())} | | | |")
    for name, compressor in COMPRESSORS.items():
        if name.startswith(("jmcode", "1.0.0")):
            measure_round_trip(compressor, genomes[0])  # Compiles the kernels.
        elif name not in ("bzip3", "zpaq -m5"):
            continue
        results = [measure_round_trip(compressor, path) for path in genomes]
        total = sum_results(results)
        print(
            f"| `{name}` | {' | '.join(f'{result.size:,}' for result in results)} "
            f"| {total.compress_seconds:.1f} s | {total.decompress_seconds:.1f} s "
            f"| {total.peak_megabytes:.0f} MB |",
            flush=True,
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
