from job import run

from kbrisk.kb.assemble import assemble

run(snakemake, assemble)
