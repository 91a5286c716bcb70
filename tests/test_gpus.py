"""Which GPU a job takes, and which jobs ask for one. Every GPU here is made up."""

import re
from types import SimpleNamespace

import pytest
import torch
import yaml
from helpers import ROOT, Project, only
from planning import gpus
from planning.study import Study

from kbrisk import devices
from kbrisk.errors import InputError


@pytest.fixture
def machine(monkeypatch):
    """Its `works` says of each GPU whether torch has kernels for it."""
    machine = SimpleNamespace(works=[], current=None)

    def ones(size, device):
        if not machine.works[device.index]:
            raise RuntimeError("CUDA error: no kernel image is available\nFor debugging, ...")
        return torch.zeros(size)

    monkeypatch.setattr(torch.cuda, "is_available", lambda: bool(machine.works))
    monkeypatch.setattr(torch.cuda, "device_count", lambda: len(machine.works))
    monkeypatch.setattr(torch.cuda, "set_device", lambda n: setattr(machine, "current", n))
    monkeypatch.setattr(torch, "ones", ones)
    devices._gpu_of_this_process.cache_clear()
    yield machine
    devices._gpu_of_this_process.cache_clear()


@pytest.mark.parametrize("works", [[], [False]])
def test_without_a_gpu_that_works_auto_is_the_cpu(machine, tmp_path, caplog, works):
    machine.works = works
    assert devices.choose_device("auto").type == "cpu"
    assert ("GPU 0 is not used" in caplog.text) == bool(works)
    with pytest.raises(InputError, match="sees no GPU that it can compute on"):
        devices.check_gpu(tmp_path / "gpu.txt")


def test_jobs_spread_over_the_gpus_that_work_and_each_keeps_to_one(machine):
    machine.works, chosen = [True, False, True], set()
    for _ in range(60):
        devices._gpu_of_this_process.cache_clear()  # as in a new job
        chosen.add(devices.choose_device("auto").index)
        assert devices.choose_device("cuda").index == machine.current
    assert chosen == {0, 2} and devices.choose_device("cpu").type == "cpu"


@pytest.mark.parametrize(
    ("device", "found", "nodes", "given", "asks", "limit"),
    [
        ("auto", 2, None, {}, 1, 2),
        ("auto", 2, None, {"gpu": 8}, 1, 8),
        ("auto", 0, None, {}, 0, None),
        ("auto", 2, 200, {}, 0, None),
        ("cuda", 2, None, {}, 1, 2),
        ("cuda", 2, 200, {}, 1, None),
        ("cpu", 2, None, {}, 0, None),
    ],
)
def test_a_machines_gpus_are_a_resource(monkeypatch, device, found, nodes, given, asks, limit):
    monkeypatch.setattr(gpus, "_count", lambda: found)
    limits = dict(given)
    workflow = SimpleNamespace(
        resource_settings=SimpleNamespace(nodes=nodes),
        is_main_process=True,
        global_resources=limits,
        register_resource=limits.__setitem__,
    )
    study = Study({"device": device}, [])
    study.share_gpus(workflow, conda=False)
    assert (study.gpus(), study.gpus("confidnet"), study.gpus("boosted")) == (asks, asks, 0)
    assert limits.get("gpu") == limit


@pytest.mark.slow
def test_the_profiles_gpu_partition_gets_the_jobs_that_use_one_and_no_others(tmp_path):
    profile = (ROOT / "profiles/slurm/config.yaml").read_text()
    profile = yaml.safe_load(profile.replace("# slurm_partition: gpu", "slurm_partition: gpu"))
    profile["default-resources"]["slurm_partition"] = "cpu"
    del profile["executor"]
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(profile))
    config = {"device": "cuda", "seeds": 3, "seeds_per_job": 2}
    project = Project(tmp_path).configure(config | {"scorers": only("kbrisk", "confidnet")})
    tables = ("table2", "adaptation", "deep_ed/relatedness", "linkers")
    plan = project.run(*(f"results/{t}.csv" for t in tables), "--profile", ".", "--dry-run")
    jobs = re.findall(r"^ *rule (\w+):$.*?resources: (.*?)$", plan, re.MULTILINE | re.DOTALL)
    assert all(("gpu=1" in asked) == ("slurm_partition=gpu" in asked) for _, asked in jobs)
    linking = {"workload", "train_linker", "predict", "link_tests", "relatedness"}
    fitting = {"tune_on_gpu", "fit_on_gpu", "fit_seeds_on_gpu", "tune_adaptation", "adapt"}
    fitting |= {"tune_rival", "adapt_by_rival"}
    assert {rule for rule, asked in jobs if "gpu=1" in asked} == linking | fitting
    assert {"fit", "fit_seeds"} <= {rule for rule, asked in jobs if "partition=cpu" in asked}
