from kbrisk_job import run

from kbrisk.study.reporting.sensitivity import replication

run(snakemake, replication)
