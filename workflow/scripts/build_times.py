from job import run

from kbrisk.speed.building import time_build

run(snakemake, time_build, cores=snakemake.threads)
