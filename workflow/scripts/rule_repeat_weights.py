from kbrisk_job import run

from kbrisk.study.audits.repeats import fit_repeat_weights

run(snakemake, fit_repeat_weights)
