from job import run

from kbrisk.kb.published import convert

run(snakemake, convert)
