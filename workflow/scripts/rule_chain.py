from kbrisk_job import run

from kbrisk.study.reporting.chain import draw_chain

run(snakemake, draw_chain)
