from kbrisk_job import run

from kbrisk.study.audits.missed import try_recall

run(snakemake, try_recall)
