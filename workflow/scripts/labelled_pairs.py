from job import run

from kbrisk.risk.attach import attach_labelled

run(snakemake, attach_labelled)
