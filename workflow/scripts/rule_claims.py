from kbrisk_job import run

from kbrisk.study.reporting.verdicts import judge_claims

run(snakemake, judge_claims)
