from job import run

from kbrisk.reporting.linking import poster_tables

run(snakemake, poster_tables)
