# KBRisk (Nafa et al. 2024), from a Wikipedia dump to every table and figure.

import gc
import re
import sys
import time
from importlib.metadata import version
from pathlib import Path

from snakemake.settings.types import DeploymentMethod

sys.path.insert(0, str(Path(str(workflow.current_basedir), "workflow")))

from planning import targets
from planning.families import Families
from planning.linkers import GIVEN, data_set
from planning.source import PACKAGES, ROOT, code, rules_hash
from planning.study import Study, needs
from planning.variations import Variations

# Planning makes millions of objects that all stay. Searching them for garbage is a quarter of it.
gc.freeze()
gc.set_threshold(100_000)

STARTED = time.time()
in_conda = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
study = Study(config, workflow.configfiles, in_conda)
settings, linkers = study.config, study.linkers


report: "workflow/report/workflow.rst"


include: "rules/common.smk"
include: "rules/data.smk"
include: "rules/corpus.smk"
include: "rules/kb.smk"
include: "rules/linkers.smk"
include: "rules/other_linkers.smk"
include: "rules/own_metrics.smk"
include: "rules/risk.smk"
include: "rules/adaptation.smk"
include: "rules/tables.smk"
include: "rules/sensitivity.smk"
include: "rules/built_in.smk"
include: "rules/llm.smk"
include: "rules/missed.smk"
include: "rules/audit.smk"
include: "rules/repeats.smk"
include: "rules/publish.smk"
include: "rules/speed.smk"
include: "rules/ask.smk"
include: "rules/pages.smk"


rule all:
    """The whole paper, and a model for new text."""
    default_target: True
    input:
        [f"results/{name}" for name in PAPER_FILES],
        expand(
            rules.scores.output.out,
            source=linkers.sources(study.linker),
            dataset=linkers.targets(study.linker),
        ),
        rules.model.output,
        rules.export_vectors.output,


earlier_hook = workflow._onstart


onstart:
    on_start()


# Snakemake ignores the hooks of a module. As one, this Snakefile adds to the main one's hook.
if workflow._onstart is earlier_hook:
    workflow._onstart = lambda log: (on_start(), earlier_hook(log))


onsuccess:
    print(targets.closing_words(study.name, STARTED), end="")
