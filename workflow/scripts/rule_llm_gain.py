from kbrisk_job import run

from kbrisk.study.audits.llm import measure_llm_gain

run(snakemake, measure_llm_gain)
