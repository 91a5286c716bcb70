from job import run

from kbrisk.speed.building import time_builds

run(snakemake, time_builds, cores=snakemake.threads)
