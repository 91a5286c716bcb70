from job import run

from kbrisk.evaluation.risks import evaluate

run(snakemake, evaluate)
