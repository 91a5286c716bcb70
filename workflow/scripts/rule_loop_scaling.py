from kbrisk_job import run

from benchmarks.auditing import measure_loop_scaling

run(snakemake, measure_loop_scaling)
