from job import run

from kbrisk.speed.stages import compare

run(snakemake, compare)
