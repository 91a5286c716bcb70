from job import run

from kbrisk.speed.auditing import time_audit

run(snakemake, time_audit)
