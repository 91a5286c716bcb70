import json
import shutil
import socket
import stat
import subprocess
import sys
from functools import partial
from itertools import product

import huggingface_hub
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kbrisk import api, installs
from kbrisk.ask import pretrained, readers, search
from kbrisk.ask.cache import open_cache
from kbrisk.ask.encoder import Encoder
from kbrisk.ask.passages import passages
from kbrisk.ask.tagger import Tagger, Word, _joined, span_numbers, tags_of
from kbrisk.cli import main
from kbrisk.errors import InputError
from kbrisk.kb.knowledge_base import KnowledgeBase

CATALOGUE = """id,name,aliases,description
D1,kidney failure,,kidney disease
D2,liver failure,,
D3,heart disease,cardiac failure,
"""
TERMS = [{"mention": "renal failure", "entity": "D2"}, {"mention": "heart failure", "entity": "D3"}]


@pytest.fixture(scope="module")
def tiny():
    import tiny_models  # torch takes seconds, which other files' tests need not wait for

    return tiny_models


@pytest.fixture(scope="module")
def models(tiny, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    return {"encoder": tiny.encoder(folder / "encoder"), "tagger": tiny.tagger(folder / "tagger")}


@pytest.fixture(scope="module")
def kb(tmp_path_factory):
    folder = tmp_path_factory.mktemp("catalogue")
    (folder / "terms.csv").write_text(CATALOGUE)
    api.kb(folder / "terms.csv", out=folder / "kb")
    return folder / "kb"


def document(text, **entities):
    spans = {id: (text.index(words), len(words)) for id, words in entities.items()}
    mentions = [{"start": at, "end": at + n, "entity": id} for id, (at, n) in spans.items()]
    return {"id": text[:20], "text": text, "mentions": mentions}


def found(record):
    return [mention["opinion"] for mention in record["mentions"]]


@pytest.mark.parametrize("few_names", [0, 100])
def test_terms_are_compared_by_meaning_and_a_better_entity_is_named(
    models, kb, few_names, monkeypatch
):
    monkeypatch.setattr(search, "FEW_NAMES", few_names)
    wrong, right = api.ask(TERMS, kb=kb, **models)
    entities = found(wrong)[0]["entities"]
    assert list(entities)[:2] == ["D2", "D1"] and wrong["mentions"][0]["entity"] == "D1"
    assert entities["D2"] == pytest.approx({"name_cosine": 0.5}, abs=1e-3)
    expected = {"name_cosine": 1, "context_cosine": 0.5, "searched": 1}
    assert entities["D1"] == pytest.approx(expected, abs=1e-3)
    assert found(wrong)[0]["names"]["D1"] == "kidney failure"
    assert right["mentions"][0]["entity"] == "D3"
    assert found(right)[0]["entities"]["D3"]["name_cosine"] == pytest.approx(1)  # by its alias
    assert list(wrong["opinion"]["models"]) == ["encoder"] and "tags" not in wrong["opinion"]
    assert list(found(api.ask(TERMS, kb=kb, search="none", **models)[0])[0]["entities"]) == ["D2"]


def test_the_search_in_blocks_finds_what_a_plain_sort_does(tiny, tmp_path, monkeypatch):
    words = tiny.PLAIN.split()[:8]
    names = [f"{first} {second}" for first, second in product(words, words)]
    rows = "".join(f"D{n},{name}\n" for n, name in enumerate(names))
    (tmp_path / "terms.csv").write_text(f"id,name\n{rows}")
    api.kb(tmp_path / "terms.csv", out=tmp_path / "kb")
    monkeypatch.setattr(search, "_NAMES_AT_ONCE", 7)
    monkeypatch.setattr(search, "_MENTIONS_AT_ONCE", 2)
    monkeypatch.setattr(search, "_MENTIONS_PER_PASS", 3)
    mentions = ["renal", "the cardiac city", "New York", "river flows in", "liver is near"]
    with open_cache("none") as cache:
        encoder = Encoder(str(tiny.random_encoder(tmp_path / "model")), cache)
        best = search.nearest_entities(KnowledgeBase.open(tmp_path / "kb"), encoder, mentions, True)
        cosines = encoder.vectors(mentions) @ encoder.vectors(names).T
    for mention, own in zip(mentions, cosines, strict=True):
        assert list(best[mention].items()) == [(f"D{n}", names[n]) for n in np.argsort(-own)[:2]]


@pytest.mark.parametrize(
    ("pooling", "first"),
    [({}, False), ({"pooling_mode_cls_token": True}, True), ({"pooling_mode": "cls"}, True)],
)
def test_a_vector_follows_the_models_pooling_whatever_its_batch(tiny, tmp_path, pooling, first):
    folder, texts = tiny.random_encoder(tmp_path / "model"), ["river", "the river flows in Paris"]
    (folder / "modules.json").write_text('[{"type": "models.Pooling", "path": "pool"}]')
    (folder / "pool").mkdir()
    (folder / "pool/config.json").write_text(json.dumps(pooling))
    with open_cache("none") as cache:
        encoder = Encoder(str(folder), cache)
        encoder.read(texts, "texts")
        vector = encoder.vectors(texts)[0]
    tokens = tiny.torch.tensor([[tiny.WORDS.index(word) for word in ("[CLS]", "river", "[SEP]")]])
    states = tiny.transformers.BertModel.from_pretrained(folder)(tokens)[0][0].detach().numpy()
    expected = states[0] if first else states.mean(0)
    assert vector == pytest.approx(expected / np.linalg.norm(expected), abs=1e-3)


def test_a_mention_is_compared_with_its_own_passage(models):
    text = "Paris is near the river. " + "the river flows. " * 40 + "the city. " * 40 + "Oslo."
    river, city = found(api.ask([document(text, river="Paris", city="Oslo")], **models)[0])
    assert river["entities"]["river"]["context_name_cosine"] > 0.4
    assert city["entities"]["city"]["context_name_cosine"] > 0.4


def test_a_rival_must_fit_the_context_too(models):
    links = [document(text, **{"river city": "city"}) for text in ("the city", "river river city")]
    for link in links:
        link["mentions"][0]["candidates"] = [{"entity": "river city"}, {"entity": "city"}]
    chosen = [opinion["mentions"][0]["entity"] for opinion in api.ask(links, **models)]
    assert chosen == ["city", "river city"]


@given(st.text("ab .\n。", max_size=200), st.integers(2, 40))
def test_passages_tile_the_text(text, size):
    parts = [text[start:end] for start, end in passages(text, size)]
    assert "".join(parts) == text and all(len(part) <= 1.5 * size for part in parts)
    assert len(parts) == 1 or all(len(part) >= size // 2 for part in parts)


def test_a_long_texts_names_keep_their_offsets_across_windows(models):
    fillers, names = ["😀", "the", "near,", "é", "is", "in"], ["New York", "Oslo", "Paris"]
    random, text, expected = np.random.default_rng(0), "", []
    for _ in range(2000):
        text += " ".join(fillers[n] for n in random.integers(6, size=random.integers(2))) + " "
        expected.append((len(text), len(text := text + names[random.integers(3)])))
        text += " "
    text += "\ud800"
    assert any(start < cut < end for cut, _ in passages(text, 1000) for start, end in expected)
    with open_cache("none") as cache:
        tagger = Tagger(str(models["tagger"]), cache)
        tagger.read([text])
        assert [tag[:2] for tag in tags_of(tagger.words(text), text)] == expected


def test_tokens_that_hold_a_space_or_lack_one_make_words():
    text, bounds = (
        "in Oslo, 東京",
        [(0, 0), (0, 2), (2, 5), (5, 7), (7, 8), (8, 9), (9, 10), (10, 11)],
    )
    words = _joined(text, [Word(*own, "O", 1, 0) for own in bounds])
    assert [text[word.start : word.end] for word in words] == ["in", "Oslo", ",", "東", "京"]


def test_a_spans_probability_is_that_of_the_labellings_which_mark_it():
    labels, chances = ["O", "B-X", "I-X"], np.random.default_rng(0).dirichlet([1, 1, 1], 4)
    words = [Word(2 * n, 2 * n + 1, "O", own[0], own[2]) for n, own in enumerate(chances)]
    spans = dict.fromkeys(((a, b) for a in (0, 2, 4, 6) for b in range(a + 1, 8, 2)), 0.0)
    for drawn in product(range(3), repeat=4):
        labelled = [word._replace(label=labels[n]) for word, n in zip(words, drawn, strict=True)]
        for tag in tags_of(labelled, "a b c d"):
            spans[tag[:2]] += chances[range(4), drawn].prod()
    for span, chance in spans.items():
        assert span_numbers(words, *span)["boundary_probability"] == pytest.approx(chance)


def test_codes_get_only_their_spans_judged_and_bare_terms_are_refused(models, caplog):
    (opinion,) = api.ask([document("New York is near Oslo", Q1="York", Q2="Oslo")], **models)
    assert [tag[:3] for tag in opinion["opinion"]["tags"]] == [[0, 8, "LOC"], [17, 21, "LOC"]]
    assert [own["span"] for own in found(opinion)] == [
        {"name_probability": 1, "boundary_probability": whole} for whole in (0, 1)
    ]
    assert "only the spans can be judged" in caplog.text
    with pytest.raises(InputError, match="nothing to read.*'D2'.*entity_name"):
        api.ask(TERMS, **models)
    named = api.ask([TERMS[0] | {"entity_name": "kidney failure"}], **models)
    assert found(named[0])[0]["entities"] == {"D2": {"name_cosine": 1}}


@pytest.mark.parametrize("text", ["the river is in the city. ", "der Fluss ist in der Stadt. "])
def test_a_text_or_a_domain_that_the_models_do_not_know_is_pointed_out(
    models, text, caplog, monkeypatch
):
    monkeypatch.setattr(readers, "ENGLISH", {job: str(path) for job, path in models.items()})
    is_english = text.startswith("the")
    api.ask([document(text * 50 + "Oslo", Q1="Oslo" if is_english else "Fluss")], **models)
    assert ("--multilingual" in caplog.text) == ("your domain" in caplog.text) == (not is_english)


def test_a_repeat_gives_the_same_file_and_loads_no_model(models, kb, tmp_path, capsys):
    links, cache = tmp_path / "links.jsonl", tmp_path / "cache"
    links.write_text(json.dumps(document("renal failure in secretive Oslo", D2="renal failure")))
    flags = [f"--{name}={path}" for name, path in (models | {"kb": kb, "cache": cache}).items()]
    assert main(["ask", str(links), *flags, "--out", str(tmp_path / "first.jsonl")]) == 0
    assert f"--kb {kb} --against {tmp_path}/first.jsonl --out" in capsys.readouterr().err
    code = "import sys, kbrisk.cli as c; sys.exit(c.main() or 'torch' in sys.modules)"
    again = [sys.executable, "-c", code, "ask", links, *flags, "--out", "-"]
    assert subprocess.check_output(again) == (tmp_path / "first.jsonl").read_bytes()
    (file,) = cache.iterdir()
    assert [stat.S_IMODE(path.stat().st_mode) for path in (cache, file)] == [0o700, 0o600]
    assert b"secretive" not in file.read_bytes()


def test_a_changed_model_is_asked_anew(tiny, models, tmp_path):
    terms, folder = [TERMS[0] | {"entity_name": "liver"}], tmp_path / "model"
    before = api.ask(terms, encoder=shutil.copytree(models["encoder"], folder))
    assert found(api.ask(terms, encoder=tiny.random_encoder(folder))[0]) != found(before[0])


def test_a_stopped_run_keeps_its_answers_and_a_damaged_cache_is_named(
    models, tmp_path, monkeypatch
):
    monkeypatch.setattr(pretrained, "_BATCH", 1)
    model, asked = pretrained.Pretrained(str(models["encoder"]), "encoder"), []

    def answer(batch):
        asked.extend(batch)
        if len(asked) == 2:
            raise KeyboardInterrupt
        return [text.encode() for text in batch]

    with pytest.raises(KeyboardInterrupt), open_cache(tmp_path) as cache:
        model.fill(cache, "abc", answer, "texts")
    with open_cache(tmp_path) as cache:
        model.fill(cache, "abc", answer, "texts")
        assert cache.get(model.identity, "abc") == {"a": b"a", "b": b"b", "c": b"c"}
        assert asked == list("abbc") and not cache.get("another model", "abc")
    next(tmp_path.glob("*.sqlite")).write_bytes(b"damaged" * 100)
    with pytest.raises(InputError, match="sqlite: .*delete this cache"), open_cache(tmp_path):
        pass


def test_models_with_pickles_code_or_another_job_are_refused(tiny, models, tmp_path):
    links = [document("in Oslo", Oslo="Oslo")]
    pickled, coded, dense = (
        shutil.copytree(models["encoder"], tmp_path / name) for name in ("pickled", "code", "dense")
    )
    weights = tiny.transformers.BertModel.from_pretrained(pickled).state_dict()
    tiny.torch.save(weights, pickled / "pytorch_model.bin")
    (pickled / "model.safetensors").unlink()
    classes = {"AutoConfig": "own.Config", "AutoModel": "own.Model"}
    (coded / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": classes}))
    (coded / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (dense / "modules.json").write_text('[{"type": "models.Dense", "path": "2_Dense"}]')
    for given_models, message in [
        ({"encoder": pickled}, "cannot be loaded as the encoder.*model.safetensors"),
        ({"encoder": coded}, "cannot be loaded as the encoder.*custom code"),
        ({"encoder": dense}, "uses Dense"),
        ({"encoder": tmp_path}, "has no config.json"),
        ({"tagger": models["encoder"]}, "not trained for this job"),
    ]:
        with pytest.raises(InputError, match=message):
            api.ask(links, **models | given_models)
    assert not (tmp_path / "ran").exists()


def test_without_the_extra_the_install_command_is_named(monkeypatch):
    monkeypatch.setattr(installs, "find_spec", lambda name: name == "platformdirs")
    with pytest.raises(InputError, match=r'lacks torch, transformers.*install "./light\[ask\]"'):
        api.ask(TERMS)


def test_real_models_read_english_and_then_need_no_network(monkeypatch):
    ask = partial(api.ask, tagger="dslim/bert-base-NER")  # more mirrors have it than the default
    text = "Angela Merkel flew to New York, and met the mayor of Paris."
    entities = {"Angela Merkel": "Angela Merkel", "York": "York", "Parsnip": "Paris"}
    (opinion,) = ask([document(text, **entities)])
    marked = [text[start:end] for start, end, *_ in opinion["opinion"]["tags"]]
    assert marked == ["Angela Merkel", "New York", "Paris"]
    right, cut, wrong = found(opinion)
    assert cut["span"]["boundary_probability"] < 0.1 < 0.9 < right["span"]["boundary_probability"]
    assert wrong["entities"]["Parsnip"]["name_cosine"] < 0.5
    looked_up = []
    huggingface_hub.close_session()
    monkeypatch.setattr(socket, "getaddrinfo", lambda *address, **_: looked_up.append(address))
    assert ask([document(text, **entities)], cache="none") == [opinion] and not looked_up
