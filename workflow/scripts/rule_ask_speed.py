from kbrisk_job import run

from benchmarks.asking import measure_ask_speed

run(snakemake, measure_ask_speed)
