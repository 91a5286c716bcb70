import gzip
import itertools
import re
from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import DEFAULTS, FORMAT1, ROOT
from scipy.stats import truncnorm

from benchmarks import inputs, peers
from kbrisk.auroc import auroc
from kbrisk.datasets.load import read_dataset
from kbrisk.documents import TRAIN, VALIDATION, save_documents
from kbrisk.errors import InputError
from kbrisk.features.linker_metrics import class_centres, with_linker_metrics, with_output
from kbrisk.io.store import header
from kbrisk.kb.knowledge_base import KnowledgeBase
from kbrisk.risk.paper.covariance import FORMS
from kbrisk.risk.paper.mining import discretise, mine, mine_rules, search
from kbrisk.risk.paper.risk_model import RiskModel
from kbrisk.risk.paper.rules import Condition, Rule, coverage, load_rules, save_rules
from kbrisk.risk.paper.tail import tail_risk
from kbrisk.risk.scorer import load_scorer, make_scorer, scorer_in
from kbrisk.risk.scorers.kbrisk_torch import TorchKBRisk
from kbrisk.study.adaptation import adaptation_loss
from kbrisk.study.experiments import scoring
from kbrisk.study.experiments.evidence import measure_workload
from kbrisk.study.linkers.decoding import decode
from kbrisk.study.linkers.layers import Tensors
from kbrisk.study.linkers.prepare import build_workload
from kbrisk.study.linkers.stored import StoredLinker
from kbrisk.study.linkers.workload import Workload

BOTH = np.array([True, False])
KINDS = sorted(path.stem for path in (ROOT / "src/kbrisk/risk/scorers").glob("[a-z]*.py"))


@pytest.mark.parametrize(
    ("mean", "variance", "cvar", "var"),
    [
        (0.293, 0.0082, (0.8647, 0.4519), (0.8228, 0.4091)),
        (0.1239, 0.081, (0.9744, 0.6675), (0.9494, 0.5487)),
        (0.9, 0.01, (0.2835, 0.9842), (0.2378, 0.9697)),
    ],
)
def test_reference_values(mean, variance, cvar, var):
    assert tail_risk(mean, variance, BOTH)[0] == pytest.approx(cvar, abs=6e-5)
    assert tail_risk(mean, variance, BOTH, "var")[0] == pytest.approx(var, abs=6e-5)


def test_cvar_matches_scipy():
    for mean, sigma in itertools.product(np.linspace(0, 1, 7), (0.02, 0.1, 0.5, 3)):

        def between(a, b, mean=mean, sigma=sigma):
            return truncnorm((a - mean) / sigma, (b - mean) / sigma, mean, sigma)

        low, high = between(0, 1).ppf([0.1, 0.9])
        expected = 1 - between(0, low).mean(), between(high, 1).mean()
        assert tail_risk(mean, sigma**2, BOTH)[0] == pytest.approx(expected, abs=1e-6)
        assert tail_risk(mean, sigma**2, BOTH, "var")[0] == pytest.approx((1 - low, high), abs=1e-6)


def test_cvar_is_never_below_var_and_stays_finite():
    rng = np.random.default_rng(0)
    pairs = rng.random(5000).round(2), 10 ** rng.uniform(-12, 5, 5000), rng.random(5000) < 0.5
    cvar, var = (np.array(tail_risk(*pairs, measure)) for measure in ("cvar", "var"))
    assert np.isfinite(cvar).all() and (var[0] - 1e-7 <= cvar[0]).all() and (cvar[0] <= 1).all()


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("measure", ["cvar", "var"])
@pytest.mark.parametrize("loss", ["both", "pair", "aggregate"])
@pytest.mark.parametrize("switched", [False, True])
def test_the_kernels_give_the_risks_and_gradients_of_torch(form, measure, loss, switched):
    """When `switched`, the confidence is another, and the probability is the bin's mean."""
    features, correct, means, mention = inputs.risk_batch(60, 300, 8)
    if switched:
        features.probability = np.random.default_rng(1).random(len(correct))
    settings = {"measure": measure, "loss": loss, "confidence": 0.75 if switched else 0.9}
    initial = RiskModel.initial(len(means), 8, form, 4, 0)
    initial["K"] *= 100  # sharp enough that some weights are dropped
    initial["log_slopes"] += np.float32([1, 2])
    if form == "full":
        initial["U"] *= 30
    if form == "normalised":
        initial["W"] += 30 * np.triu(initial["W"], 1)
        initial["log_scale"] += np.linspace(-1, 1, len(means), dtype=np.float32)
    model = RiskModel(initial, means, form, measure, settings["confidence"])
    pairs = np.arange(len(correct))
    out, gradients = model.forward(features, pairs), model.gradients(features, pairs, correct, loss)
    assert 0 < (out.batch.columns >= 300).sum() < len(pairs)  # some bins are among the dropped

    for compiled in (False, True):
        scorer = TorchKBRisk(covariance=form, compiled_moments=compiled, **settings)
        scorer.means_, scorer.parameters_ = means, initial
        risk = scorer.forward(features, pairs)
        np.testing.assert_allclose(out.risk, risk.detach(), atol=2e-5)
        labels = map(torch.tensor, (features.predicted, features.predicted != correct, mention))
        scorer.batch_loss(risk, *labels).backward()
        for name, tensor in scorer.tensors.items():
            if tensor.numel():
                limit = 1e-3 * float(tensor.grad.abs().max())
                np.testing.assert_allclose(gradients[name], tensor.grad, atol=limit)


@pytest.mark.parametrize("form", FORMS)
def test_the_covariance_matrix_gives_the_variance(form):
    features, _, means, _ = inputs.risk_batch(3, 300, 4)
    model = RiskModel(RiskModel.initial(len(means), 4, form, 4, 0), means, form)
    out, matrix = model.forward(features, np.array([0])), model.covariance.matrix()
    _, active, a = out.batch
    assert a @ matrix[np.ix_(active, active)] @ a == pytest.approx(out.variance[0], rel=1e-4)
    assert np.linalg.eigvalsh(matrix.astype(float)).min() > 0


def test_the_rule_search_matches_scikit_learns_stumps():
    values, correct = inputs.labelled_metrics(4000, 4)
    settings = {"depth": 3, "match_gini": 0.3, "non_match_gini": 0.1, "min_support": 30}
    found = search(discretise(values)[0], correct, **settings, class_weight=1000)
    assert len(found) > 50
    assert found == peers.stump_search(
        discretise(values)[0], correct, **settings, class_weight=1000
    )


def test_adaptation_loss_is_equation_10():
    scores = torch.tensor([[2.0, 1.0, -1e9], [0.0, 0.5, 0.1]])
    expected = -(1 - scores.softmax(1).amax(1)).log().mean()
    torch.testing.assert_close(adaptation_loss(scores, scores.argmax(1)), expected)


@pytest.fixture(scope="session")
def pairs(tmp_path_factory):
    """A linker's output on its training and validation documents."""
    folder = tmp_path_factory.mktemp("labelled")
    text = folder / "documents.jsonl"
    text.write_bytes(gzip.decompress((FORMAT1 / "training.jsonl.gz").read_bytes()))
    # These are the splits that the linker was trained with.
    documents = read_dataset([text], [], "jsonl", [0.4, 0.3, 0.3], 0)
    for document in documents:
        if document.split == "test":  # pairs keep no labels of a test split
            document.split = "validation"
    save_documents(documents, folder / "documents")
    preparation = header(FORMAT1 / "model")["preparation"]
    build_workload(
        FORMAT1 / "kb", folder / "documents", preparation, folder / "workload", folder / "labels"
    )
    workload = Workload.load(folder / "workload")
    kb, cpu = KnowledgeBase(FORMAT1 / "kb"), torch.device("cpu")
    linker = StoredLinker.load(FORMAT1 / "model/linker.safetensors").on(cpu)
    predictions, _ = decode(linker, Tensors(workload, cpu))
    pairs = with_output(measure_workload(kb, documents, workload), predictions)
    return with_linker_metrics(pairs, class_centres(pairs.part(TRAIN)))


@pytest.fixture(scope="session")
def labelled(pairs, tmp_path_factory):
    """Training, validation and held-out pairs, and rules that have been through a file."""
    folder = tmp_path_factory.mktemp("rules")
    train, unseen = pairs.part(TRAIN), pairs.part(VALIDATION)
    validation, held_out = map(unseen.select, unseen.folds(2))
    settings = DEFAULTS["rules"] | DEFAULTS["rule_sets"]["all"] | {"depth": 2, "min_support": 20}
    save_rules(mine(train, **settings), settings, folder / "rules.json", [])
    return train, validation, held_out, load_rules(folder / "rules.json")


def test_stored_rules_cover_what_they_say(labelled):
    train, _, _, rules = labelled
    covered = np.unpackbits(coverage(rules, train.metrics), axis=1, count=len(train.entity))
    assert covered.sum(1).tolist() == [rule.support for rule in rules]
    assert covered @ train.correct.astype(float) / covered.sum(1) == pytest.approx(
        [r.mean for r in rules]
    )
    assert {rule.mean > 0.5 for rule in rules} == {True, False}


@pytest.mark.parametrize("kind", KINDS)
def test_scorer_contract(labelled, kind, tmp_path):
    train, validation, held_out, rules = labelled
    assert not set(held_out.doc) & {*train.doc, *validation.doc}
    quick = {
        "confidnet": {"epochs": 30, "width": 32, "rate": 3e-3, "calibrated": True},
        "kbrisk_torch": {"epochs": 10, "covariance": "normalised"},
    }.get(kind, {})

    def fitted(validation):
        return make_scorer(kind, seed=3, rules=rules, **quick).fit(train, validation)

    scorer = fitted(validation)
    risk = scorer.score(held_out)
    assert risk.shape == (len(held_out),) and np.isfinite(risk).all()
    assert auroc(held_out.wrong, risk) > 0.5
    assert np.array_equal(fitted(validation).score(held_out), risk)

    scorer.save(tmp_path / "scorer")
    relabelled = replace(held_out, correct=~held_out.correct)
    assert np.array_equal(load_scorer(tmp_path / "scorer").score(relabelled), risk)

    flawless = validation.select(~validation.wrong)
    assert np.isfinite(fitted(flawless).score(held_out)).all()


@pytest.mark.parametrize(
    ("form", "in_range"), [("normalised", True), ("free_diagonal", True), ("full", False)]
)
def test_training_keeps_variances_possible_for_a_probability(labelled, form, in_range):
    train, validation, held_out, rules = labelled
    scorer = make_scorer("kbrisk", rules=rules, covariance=form)
    for _ in scorer.stages(train, validation):
        model = scorer.model()
        variances = model.covariance.matrix().diagonal()
        assert variances.min() > 0 and (variances.max() <= 0.25 + 1e-6) == in_range
    assert variances.max() > 10 * variances.min()  # they are learned, not merely fixed
    out = model.forward(scorer.features(held_out, held_out.choice), np.arange(len(held_out)))
    assert (out.variance.max() <= 0.25 + 1e-6) == in_range


@pytest.mark.parametrize(
    "setting", ["scaled_attention", "calibrated", "probability_as_mean", "training_predictions"]
)
def test_each_switch_of_kbrisk_acts_and_is_stored(labelled, setting, tmp_path):
    train, validation, held_out, rules = labelled
    shared = {"rules": rules, "covariance": "normalised", "epochs": 10}
    scorer = make_scorer("kbrisk", **shared, **{setting: True}).fit(train, validation)
    risk = scorer.score(held_out)
    assert auroc(held_out.wrong, risk) > 0.5
    usual = make_scorer("kbrisk", **shared).fit(train, validation).score(held_out)
    assert not np.allclose(risk, usual)
    scorer.save(tmp_path / "scorer")
    assert np.array_equal(load_scorer(tmp_path / "scorer").score(held_out), risk)


@pytest.mark.parametrize(
    "settings",
    [
        *({"covariance": form} for form in FORMS),
        {"attention": False, "covariance": "diagonal", "measure": "var", "loss": "pair"},
        {"scaled_attention": True, "loss": "aggregate", "confidence": 0.8},
        {"calibrated": True, "probability_as_mean": True, "bins": 10},
        {"training_predictions": True, "covariance": "low_rank", "rank": 3, "seed": 5},
        {"covariance": "free_diagonal", "covariance_rate": 1, "slope_rate": 2},  # reaches bounds
    ],
    ids=str,
)
def test_the_kernels_train_as_torch_does(labelled, settings):
    train, validation, held_out, rules = labelled
    rates = {"rate": 0.05, "covariance_rate": 0.01, "slope_rate": 0.2}
    settings = {"rules": rules, "epochs": 3, "batch": len(validation) // 2, **rates, **settings}
    kernels = make_scorer("kbrisk", **settings)
    first, *_, last = (kernels.score(held_out) for _ in kernels.stages(train, validation))
    assert np.abs(last - first).mean() > 1e-3
    for compiled in (False, True):
        scorer = TorchKBRisk(compiled_moments=compiled, **settings).fit(train, validation)
        np.testing.assert_allclose(scorer.score(held_out), last, atol=2e-4)
        slopes = (s.parameters_["log_slopes"] for s in (scorer, kernels))
        np.testing.assert_allclose(*slopes, atol=1e-3)
        explained = scorer.explain(held_out, 3), kernels.explain(held_out, 3)
        for ours, theirs in zip(*explained, strict=True):
            np.testing.assert_allclose(ours, theirs, atol=2e-3)


def own_scorer(folder, more=""):
    """The class in the manual's file with a loss and a risk measure, with more methods."""
    page = (ROOT / "docs/extending.md").read_text()
    (text,) = re.findall(r"Create `hinge.py`:\n\n```python\n(.*?)```", page, re.DOTALL)
    (folder / "hinge.py").write_text(text + more)
    return scorer_in(folder / "hinge.py")


def test_an_own_loss_and_measure_are_trained_stored_and_applied(labelled, tmp_path):
    train, validation, held_out, rules = labelled
    settings = {"rules": rules, "covariance": "normalised", "epochs": 10, "caution": 2}
    hinge = own_scorer(tmp_path)
    scorer = hinge(compiled_moments=True, **settings).fit(train, validation)
    scorer.save(tmp_path / "scorer")
    loaded = load_scorer(tmp_path / "scorer")
    risk, steps = loaded.score(held_out), loaded.explain(held_out, 3)
    assert np.array_equal(risk, scorer.score(held_out)) and auroc(held_out.wrong, risk) > 0.5
    assert risk[3] == pytest.approx(1 - steps.mean + 2 * steps.variance**0.5, abs=1e-4)

    del hinge.ranking_loss
    logistic = hinge(compiled_moments=True, **settings).fit(train, validation)
    assert np.abs(logistic.score(held_out) - risk).mean() > 1e-3


OWN_PARAMETER = """
    def initial_parameters(self, dimensions):
        return super().initial_parameters(dimensions) | {"width": [1.0]}

    def risk_measure(self, mean, sigma, predicted):
        return super().risk_measure(mean, sigma * self.tensors["width"].abs(), predicted)
"""


@pytest.mark.parametrize("compiled", [False, True])
def test_an_own_parameter_is_learned_afresh_and_stored(labelled, tmp_path, compiled):
    train, validation, held_out, rules = labelled
    scorer = own_scorer(tmp_path, OWN_PARAMETER)(rules=rules, epochs=2, compiled_moments=compiled)
    risk = scorer.fit(train, validation).score(held_out)
    scorer.fit(train, validation).save(tmp_path / "scorer")
    loaded = load_scorer(tmp_path / "scorer")
    assert loaded.parameters_["width"][0] != 1
    assert np.array_equal(loaded.score(held_out), risk)


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ("moments(self, A, mu): ...", "would pass over your moments"),
        ("batch_loss(self, risk, *_): return (-risk).sqrt().sum()", "no finite gradient"),
    ],
)
def test_an_own_method_that_cannot_work_is_refused(labelled, tmp_path, method, message):
    train, validation, _, rules = labelled
    scorer = own_scorer(tmp_path, f"    def {method}\n")(rules=rules, compiled_moments=True)
    with pytest.raises(InputError, match=f"hinge.py: .*{message}"):
        scorer.fit(train, validation)


@pytest.mark.parametrize("changed_wins", [False, True])
def test_a_grid_chooses_among_rules_and_the_fit_takes_the_winner(pairs, tmp_path, changed_wins):
    names = "pairs", "rules.json", "tuning.json", "scorer", "timing.json"
    labelled, rules, tuning, out, timing = (tmp_path / name for name in names)
    # The labels themselves are a metric, which the weak settings leave no support to use.
    told = replace(pairs, metrics=pairs.metrics | {"prior": pairs.correct.astype(np.float32)})
    told.save(labelled, [])
    weak, strong = {"min_support": 10**6}, {"min_support": 20}
    own, other = (weak, strong) if changed_wins else (strong, weak)
    mining = DEFAULTS["rules"] | {"metrics": ["prior"], "depth": 1}
    mine_rules(labelled, mining | own, rules)
    settings = {"epochs": 2, "covariance": "diagonal"}
    scoring.tune(labelled, [rules], "kbrisk", settings, [{}, {"rules": other}], 2, tuning)
    scoring.fit(labelled, [rules], [tuning], "kbrisk", settings, 0, out, timing)
    assert load_scorer(out).rules == mine(told.part(TRAIN), **mining | strong) != []
    assert scoring.chosen_rule_settings(mining | own, [tuning]) == mining | strong


def test_kbrisk_learns_training_errors_without_the_gold_coherence(labelled):
    train, validation, held_out, rules = labelled
    rules = [*rules, Rule((Condition("coherence", ">", 0),), 0.6, 50)]
    assert train.metrics["coherence"].any()
    altered = replace(train, metrics=train.metrics | {"coherence": 0 * train.metrics["coherence"]})
    scorer = make_scorer("kbrisk", rules=rules, training_predictions=True, epochs=2)
    risks = [scorer.fit(part, validation).score(held_out) for part in (train, altered)]
    assert np.array_equal(*risks)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("softmax", {}),
        ("margin", {}),
        ("temperature", {}),
        ("trustscore", {}),
        *[("confidnet", {"epochs": 1, "width": 8, "calibrated": on}) for on in (True, False)],
        *[("kbrisk", {"epochs": 2, "training_predictions": on}) for on in (True, False)],
        *[("boosted", {"trees": 3, "training_predictions": on}) for on in (True, False)],
        *[("plus", {"trees": 3, "training_predictions": on}) for on in (True, False)],
    ],
)
def test_a_scorer_names_exactly_the_labels_that_move_it(labelled, kind, settings):
    train, validation, held_out, rules = labelled
    scorer = make_scorer(kind, rules=rules, **settings)
    risk = scorer.fit(train, validation).score(held_out)

    def mislabelled(pairs):
        return replace(pairs, correct=np.roll(pairs.correct, 1))

    for split, parts in {
        "training": (mislabelled(train), validation),
        "validation": (train, mislabelled(validation)),
    }.items():
        moved = not np.array_equal(scorer.fit(*parts).score(held_out), risk)
        assert moved == (split in scorer.labels), split


def test_plus_leaves_out_named_features_with_their_gaps(labelled):
    train, validation, held_out, _ = labelled
    whole = make_scorer("plus", trees=3).fit(train, validation)
    scorer = make_scorer("plus", trees=3, without=["log_page_length"]).fit(train, validation)
    assert set(whole.names_) - set(scorer.names_) == {"log_page_length", "log_page_length_gap"}
    assert np.isfinite(scorer.score(held_out)).all()
    alone = make_scorer("plus", trees=3, only=["log_links"]).fit(train, validation)
    assert alone.names_ == ["log_links", "log_links_gap"]
    unused = make_scorer("plus", trees=3, ideas=[], without=["log_page_length"])
    assert "log_links" in unused.fit(train, validation).names_
    with pytest.raises(InputError, match=r"log_lnks, which is not a feature.*log_links"):
        make_scorer("plus", without=["log_lnks"]).fit(train, validation)


def test_a_scorer_stores_numpy_numbers(tmp_path):
    scorer = make_scorer("temperature", factor=np.float32(0.5))
    scorer.temperature_, scorer.count_, scorer.flag_ = np.float32(0.1), np.int64(3), np.True_
    scorer.nested_ = {"bounds": [np.float32(0.25), np.int32(2)], "name": "a"}
    scorer.save(tmp_path / "scorer")
    loaded = load_scorer(tmp_path / "scorer")
    for name in ("temperature_", "count_", "flag_"):
        assert repr(getattr(loaded, name)) == repr(getattr(scorer, name))
    assert loaded.factor == 0.5
    assert loaded.nested_ == {"bounds": [0.25, 2], "name": "a"}
