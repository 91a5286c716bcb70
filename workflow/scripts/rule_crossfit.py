from kbrisk_job import run

from kbrisk.study.reporting.risk_tables import crossfit

run(snakemake, crossfit)
