from job import run

from kbrisk.archives import download_archive

run(snakemake, download_archive)
