from job import run

from kbrisk.archives import unpack

run(snakemake, unpack)
