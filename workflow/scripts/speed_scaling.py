from job import run

from kbrisk.speed.scaling import measure_scaling

run(snakemake, measure_scaling)
