from job import run

from kbrisk.reporting.adapted import adaptation_tables

run(snakemake, adaptation_tables)
