# The rules from the dump to the scorers' inputs, as a module for one variation of the study.

from pathlib import Path

from planning import targets
from planning.linkers import data_set
from planning.source import code
from planning.study import needs

# Each job is sent the config, and could not read a study from it.
study = config.pop("study")
settings, linkers = study.config, study.linkers


include: "common.smk"
include: "corpus.smk"
include: "kb.smk"
include: "linkers.smk"
include: "own_metrics.smk"
include: "risk.smk"
