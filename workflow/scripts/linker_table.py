from job import run

from kbrisk.reporting.linking import linker_table

run(snakemake, linker_table)
