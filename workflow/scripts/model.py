from job import run

from kbrisk.audit.bundle import bundle

run(snakemake, bundle)
