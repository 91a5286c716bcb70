from kbrisk_job import run

from kbrisk.study.audits.comparisons import try_comparisons

run(snakemake, try_comparisons)
