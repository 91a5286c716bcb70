from kbrisk_job import run

from kbrisk.study.evaluation.risks import evaluate_variation

run(snakemake, evaluate_variation)
