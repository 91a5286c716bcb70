from kbrisk_job import run

from kbrisk.reporting.pages import render_page

run(snakemake, render_page)
