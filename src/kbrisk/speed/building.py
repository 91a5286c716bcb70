"""What a study's Table 2 costs: to plan, to build from cold, and to rebuild after a change."""

import json
import logging
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

from kbrisk.speed.clock import run_command
from kbrisk.speed.costs import summarise_costs
from kbrisk.tidy import write_table

log = logging.getLogger(__name__)

_TABLE = "results/table2.csv"
_CHANGE = {"bins": 49}


def time_builds(
    command: list[str],
    config: dict[str, Any],
    risk_models: list[str],
    study: str,
    cores: int,
    folder: Path,
    times: Path,
    costs: Path,
) -> None:
    """Run Snakemake's `command` in an empty folder. The change is to every one of `risk_models`."""
    folder.mkdir(parents=True, exist_ok=True)
    config = config | {"data_dir": str(Path(config.get("data_dir", ".")).expanduser().resolve())}

    def measure(step: str, config: dict[str, Any], *arguments: str) -> dict[str, Any]:
        (folder / "config.json").write_text(json.dumps(config, default=str))
        options = ["--cores", str(cores), "--configfile", "config.json", "--quiet", "rules"]
        output = folder / f"{step}.log"
        log.info("%s: its progress is in %s", step, output)
        with output.open("w") as file:
            streams = {"stdout": file, "stderr": subprocess.STDOUT}
            cost = run_command([*command, *arguments, *options], cores, cwd=folder, **streams)
        planned = re.search(r"^total +(\d+)$", output.read_text("utf-8"), re.MULTILINE)
        return {"step": step, "cores": cores, "jobs": planned[1] if planned else 0} | cost._asdict()

    rows = [
        measure("plan_table2", config, _TABLE, "--dry-run"),
        measure("plan_all", config, "--dry-run"),
        measure("cold", config, _TABLE),
    ]
    summarise_costs(str(folder / "results" / study / "costs"), study, costs)
    shutil.copyfile(folder / _TABLE, folder / "cold_table2.csv")
    changes = [{"name": name, "settings": _CHANGE} for name in risk_models]
    changed = config | {"scorers": [*config.get("scorers", []), *changes]}
    rows.append(measure("plan_changed", changed, _TABLE, "--dry-run"))
    rows.append(measure("changed", changed, _TABLE))
    write_table(rows, study, times)
