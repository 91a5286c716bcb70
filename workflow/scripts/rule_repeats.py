from kbrisk_job import run

from kbrisk.study.audits.repeats import try_repeats

run(snakemake, try_repeats)
