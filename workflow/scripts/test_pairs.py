from job import run

from kbrisk.risk.attach import attach_test

run(snakemake, attach_test)
