from kbrisk_job import run

from kbrisk.study.audits.missed import try_missed

run(snakemake, try_missed)
