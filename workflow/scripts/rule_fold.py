from kbrisk_job import run

from kbrisk.study.experiments.folds import build_fold

run(snakemake, build_fold)
