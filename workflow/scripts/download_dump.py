from job import run

from kbrisk.wiki.download import download_dump

run(snakemake, download_dump)
