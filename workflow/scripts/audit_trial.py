from job import run

from kbrisk.audit.trial import run_trial

run(snakemake, run_trial)
