from kbrisk_job import run

from kbrisk.cli.reference import command_reference
from kbrisk.study.reporting.pages import render_page

run(snakemake, render_page, **command_reference())
