from job import run

from kbrisk.reporting.provenance import record

run(snakemake, record)
