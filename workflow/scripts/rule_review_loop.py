from kbrisk_job import run

from kbrisk.study.audits.review_loop import try_review_loop

run(snakemake, try_review_loop, cores=snakemake.threads)
