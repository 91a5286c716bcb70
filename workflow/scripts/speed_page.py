from job import run

from kbrisk.speed.page import render_page

run(snakemake, render_page)
