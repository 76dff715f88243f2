"""Zarr arrays of both formats on a Dask cluster of local processes, and pandas reading a .csv.jm.

Usage: python bench/ecosystem.py CORPUS    (needs the extra "demo")
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import dask.array
import numpy as np
import pandas as pd
import zarr
from dask.distributed import Client, LocalCluster
from timing import JMCODE

import jmcode
from jmcode.numcodecs import Jmcode
from jmcode.zarr import JmcodeCodec


def check_zarr_on_dask(corpus: Path, directory: Path, zarr_format: int) -> None:
    scan = np.fromfile(corpus / "silesia/mr", "<u2", count=16 * 512 * 512).reshape(16, 512, 512)
    chunks = (2, 512, 512)
    codec, first_key = (JmcodeCodec(), "c/0/0/0") if zarr_format == 3 else (Jmcode(), "0.0.0")
    stored = zarr.create_array(
        directory,
        shape=scan.shape,
        chunks=chunks,
        dtype="<u2",
        compressors=codec,
        zarr_format=zarr_format,
    )
    cluster_options = {"host": "127.0.0.1", "dashboard_address": None, "processes": True}
    with (
        LocalCluster(2, threads_per_worker=1, **cluster_options) as cluster,
        Client(cluster) as client,
    ):
        workers = set(client.run(os.getpid).values())
        assert len(workers - {os.getpid()}) == 2
        start = time.perf_counter()
        dask.array.from_array(scan, chunks).store(stored, lock=False)
        # Reopened by its path, so the codec comes from the metadata and the entry point.
        np.testing.assert_array_equal(dask.array.from_zarr(str(directory)).compute(), scan)
        seconds = time.perf_counter() - start
    assert jmcode.decompress((directory / first_key).read_bytes()) == scan[:2].tobytes()
    print(
        f"Zarr format {zarr_format} on {len(workers)} Dask worker processes: "
        f"{scan.nbytes:,} bytes stored in {stored.nbytes_stored():,} "
        f"and read back equal, {seconds:.1f} s"
    )


def check_pandas_csv(corpus: Path, directory: Path) -> None:
    csv_path, archive = corpus / "modern/zipcodes.csv", directory / "zipcodes.csv.jm"
    subprocess.run([JMCODE, "compress", csv_path, "-o", archive], check=True)
    with jmcode.open(archive) as file:
        table = pd.read_csv(file)
    pd.testing.assert_frame_equal(table, pd.read_csv(csv_path))
    with jmcode.open(archive, "w") as file:
        table.to_csv(file, index=False)
    with jmcode.open(archive, "rt", encoding="utf-8") as file:
        pd.testing.assert_frame_equal(table, pd.read_csv(file))
    print(f"pandas: {len(table):,} rows read from {archive.name}, written and read again, equal")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        for version in (3, 2):
            check_zarr_on_dask(
                Path(sys.argv[1]), Path(temporary_directory, f"{version}.zarr"), version
            )
        check_pandas_csv(Path(sys.argv[1]), Path(temporary_directory))
