from job import run

from kbrisk.speed.building import time_rebuild

run(snakemake, time_rebuild, cores=snakemake.threads)
