"""Downloads from a loopback server, archives, and the pickles in them."""

import hashlib
import io
import pickle
import signal
import subprocess
import sys
import tarfile
import time
import zipfile
from collections import Counter, defaultdict
from urllib.parse import urlsplit

import numpy as np
import pytest
from helpers import DEFAULTS
from loopback import publish, publish_page_props, serving

from kbrisk.errors import InputError
from kbrisk.io.archives import download_archive, unpack
from kbrisk.io.download import Client, download_file, session
from kbrisk.io.pickles import load_mapping
from kbrisk.io.store import header
from kbrisk.kb.build.input_checks import check_inputs
from kbrisk.kb.wiki.dump_download import download_dump


@pytest.fixture
def site():
    with serving() as server:
        yield server


@pytest.fixture(params=["content", "classic"])
def layout(request):
    return request.param


PARTS = [np.random.default_rng(n).bytes(300_000) for n in range(4)]


def download(site, layout, folder, date="2026-12-01"):
    download_dump("enwiki", date, layout, site.url, "me@example.org", folder / "dump")
    return [path.read_bytes() for path in sorted((folder / "dump").glob("*.bz2"))]


@pytest.fixture
def waits(monkeypatch):
    """The seconds of each wait, none of which takes any time."""
    asked = []
    monkeypatch.setattr(Client, "rest", lambda self, seconds=0: seconds and asked.append(seconds))
    return asked


def test_drops_and_429s_are_survived_politely(site, layout, tmp_path, waits, caplog):
    site.retry_after = "40"
    first, second, third, _ = publish(site, layout, PARTS)
    site.faults = {first: ["drop", "drop"], second: ["busy"], third: ["drop", "no ranges"]}
    assert download(site, layout, tmp_path) == PARTS
    assert [h.get("Range") is not None for path, h, _ in site.requests if path == first] == [
        False,
        True,
        True,
    ]
    assert waits.count(40) == 1 and "is busy (status 429). Waiting 40 seconds" in caplog.text
    assert site.most_open <= 2
    assert all(
        h["User-Agent"].startswith("kbrisk/0.1 (me@example.org)") for _, h, _ in site.requests
    )


@pytest.mark.parametrize("served", [PARTS[1][:-9], PARTS[0]], ids=["truncated", "wrong"])
def test_a_bad_part_is_never_kept_and_good_ones_are(site, layout, tmp_path, served):
    first, second = publish(site, layout, PARTS[:2])
    site.files[second] = served
    with pytest.raises(InputError, match="p1p1.*wrong checksum.*truncated"):
        download(site, layout, tmp_path)
    assert not list(tmp_path.rglob("*p1p1*")) and not (tmp_path / "dump").exists()
    site.files[second] = PARTS[1]
    del site.files[first]
    assert download(site, layout, tmp_path) == PARTS[:2]


def test_unfinished_and_vanished_dumps_say_what_to_do(site, layout, tmp_path):
    publish(site, layout, PARTS[:1], finished=False)
    with pytest.raises(InputError, match="not finished"):
        download(site, layout, tmp_path)
    with pytest.raises(InputError, match="no dump of 2020.*set dump.date"):
        download(site, layout, tmp_path, "20200101")
    with pytest.raises(InputError, match="lists no finished dump"):
        download(site, layout, tmp_path, "latest")


def test_latest_is_the_newest_finished_dump_and_stays_so(site, layout, tmp_path):
    publish(site, layout, PARTS[:1], "2026-10-01")
    (wanted,) = publish(site, layout, PARTS[1:2], "2026-11-01")
    publish(site, layout, PARTS[2:3], finished=False)
    site.faults[wanted] = ["drop", "refuse"]
    with pytest.raises(InputError, match="403.*dump.contact.*--contact"):
        download(site, layout, tmp_path, "latest")
    publish(site, layout, PARTS[2:3])
    assert download(site, layout, tmp_path, "latest") == PARTS[1:2]
    assert site.requests[-1][1]["Range"]
    assert header(tmp_path / "dump")["date"] == "2026-11-01"
    site.requests.clear()
    assert download(site, layout, tmp_path, "latest") == PARTS[1:2]
    assert site.requests == []
    assert download(site, layout, tmp_path, "20261201") == PARTS[2:3]


def test_latest_moves_on_when_a_begun_dump_has_vanished(site, layout, tmp_path):
    (old,) = publish(site, layout, PARTS[:1], "2026-01-01")
    site.faults[old] = ["refuse"]
    with pytest.raises(InputError, match="403"):
        download(site, layout, tmp_path, "latest")
    site.files.clear()
    publish(site, layout, PARTS[1:2])
    assert download(site, layout, tmp_path, "latest") == PARTS[1:2]


def test_page_props_is_the_nearest_finished_one_and_may_be_absent(site, layout, tmp_path, caplog):
    publish(site, layout, PARTS[:1])
    assert download(site, layout, tmp_path / "a") == PARTS[:1]
    assert "no page_props" in caplog.text and not list(tmp_path.rglob("*.gz"))
    publish_page_props(site, "2026-10-01", b"older")
    nearest = publish_page_props(site, "2026-11-20", b"nearest")
    publish_page_props(site, "2026-12-01", b"unfinished", status="in-progress")
    assert download(site, layout, tmp_path / "b") == PARTS[:1]
    assert (tmp_path / "b/dump/page_props.sql.gz").read_bytes() == b"nearest"
    assert header(tmp_path / "b/dump")["page_props"]["date"] == "2026-11-20"
    site.files[nearest] = b"damaged"
    with pytest.raises(InputError, match="page_props.*wrong checksum"):
        download(site, layout, tmp_path / "c")


@pytest.mark.parametrize(
    ("retry_after", "expected"),
    [
        ("250", [250, 250]),
        ("86400", []),
        ("Fri, 31 Dec 2999 23:59:59 GMT", []),
        ("soon", [1, 2, 4, 8, 16, 32, *[60] * 8]),
    ],
)
def test_the_waits_for_one_answer_are_capped(site, tmp_path, waits, retry_after, expected):
    site.retry_after, site.faults["/a"] = retry_after, ["busy"] * 99
    with pytest.raises(InputError, match="stays busy .status 429.*again later"):
        download_file(f"{site.url}/a", "0" * 64, tmp_path / "a")
    assert waits == expected


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_ctrl_c_stops_a_download_that_then_resumes(site, tmp_path, stop, status):
    first, second, *queued = publish(site, "content", PARTS)
    site.faults = {first: ["hold"], second: ["busy"]}
    site.retry_after = "500"
    code = "import signal, sys; signal.signal(signal.SIGINT, signal.default_int_handler); "
    code += "from kbrisk.cli import main; sys.exit(main())"
    options = ["kb", "--wiki", "en", "--mirror", site.url, "--out", tmp_path / "kb"]
    with subprocess.Popen([sys.executable, "-c", code, *options]) as command:
        while not any(path.stat().st_size for path in tmp_path.rglob("*.bz2.part")):
            assert command.poll() is None
            time.sleep(0.02)
        while site.faults[second]:
            time.sleep(0.02)
        command.send_signal(stop)
        assert command.wait() == status
    assert not {path for path, *_ in site.requests} & set(queued)
    download_dump("enwiki", "latest", "content", site.url, None, tmp_path / "kb.building/enwiki")
    assert [path.read_bytes() for path in sorted(tmp_path.glob("*/enwiki/*.bz2"))] == PARTS
    assert [bool(h["Range"]) for path, h, _ in site.requests if path == first] == [False, True]


@pytest.mark.parametrize(
    ("mirror", "contact", "message"),
    [
        ("https://dumps.wikimedia.org", None, "no contact was given.*dump.contact.*--contact"),
        ("https://dumps.wikimedia.org", "me", "'me' is no address"),
        ("rsync://mirror.example/dumps", None, "rsync://mirror.example/dumps: only http"),
        ("mirror.example", None, "mirror.example: only http"),
    ],
)
def test_nothing_is_sent_without_a_contact_or_a_web_address(
    tmp_path, monkeypatch, mirror, contact, message
):
    monkeypatch.setattr(Client, "send", lambda *_, **__: pytest.fail("a request was sent"))
    with pytest.raises(InputError, match=message):
        download_dump("enwiki", "latest", "content", mirror, contact, tmp_path / "dump")
    with pytest.raises(InputError, match=message):
        session(contact).answer(mirror)


def test_a_contact_in_any_script_is_sent(site):
    session("Łukasz <l@example.org>\n").answer(site.url)
    assert "(%C5%81ukasz <l@example.org>%0A)" in site.requests[0][1]["User-Agent"]


@pytest.mark.parametrize(
    ("classic", "export", "mirrors"),
    [
        ("/m/dumps", "/m", ["/m"]),
        ("/m/dumps", "/m", ["/m/dumps/"]),
        ("/b", "/a", ["/a", "/b"]),
    ],
)
def test_both_trees_can_be_mirrored(site, layout, tmp_path, classic, export, mirrors):
    publish(site, layout, PARTS[:1])
    publish_page_props(site, "2026-11-20", b"table")
    site.files = {
        (export if path.startswith("/other/") else classic) + path: content
        for path, content in site.files.items()
    }
    urls = [site.url + mirror for mirror in mirrors]
    download_dump("enwiki", "latest", layout, urls, None, tmp_path / "dump")
    assert [path.read_bytes() for path in sorted(tmp_path.glob("dump/*z*"))] == [PARTS[0], b"table"]


def test_a_quota_page_leaves_the_partial_file_alone(site, tmp_path):
    (part,) = publish(site, "content", PARTS[:1])
    site.faults[part] = ["drop", "quota"]
    with pytest.raises(InputError, match="quota.*resume"):
        download(site, "content", tmp_path)
    (partial,) = tmp_path.rglob("*.part")
    assert partial.stat().st_size > 100_000 and PARTS[0].startswith(partial.read_bytes())
    assert download(site, "content", tmp_path) == PARTS[:1]


def test_a_web_page_is_not_taken_for_an_archive(site, tmp_path):
    site.files["/dca"] = b"<html>Quota exceeded</html>"
    with pytest.raises(InputError, match="no whole archive"):
        download_archive(f"{site.url}/dca", None, tmp_path / "dca.archive")
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_deep_eds_archive_is_asked_for_with_its_resource_key(site, tmp_path):
    """Google Drive refuses a file that was shared before 2021 without it."""
    address = urlsplit(DEFAULTS["archives"]["deep_ed"]["url"])
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("a", "a")
    site.files[path := f"{address.path}?{address.query}"] = packed.getvalue()
    download_archive(site.url + path, None, tmp_path / "deep_ed.archive")
    assert "resourcekey=0-66n4GGr1Iyn9dQVOXkpLnQ" in site.requests[0][0].split("&")


def test_unpacking_takes_only_plain_wanted_files(tmp_path):
    with tarfile.open(tmp_path / "a.tar", "w") as tar:
        for name, kind in (
            ("../a", tarfile.REGTYPE),
            ("top/a", tarfile.SYMTYPE),
            ("top/b", tarfile.REGTYPE),
        ):
            member = tarfile.TarInfo(name)
            member.type, member.linkname = kind, "b"
            tar.addfile(member, io.BytesIO())
    with pytest.raises(InputError, match="lacks a\\."):
        unpack(tmp_path / "a.tar", ["a", "b"], None, [tmp_path / "out/a", tmp_path / "out/b"])
    assert {path.name for path in tmp_path.rglob("*")} == {"a.tar", "out", "b"}
    with pytest.raises(InputError, match="checksum"):
        unpack(tmp_path / "a.tar", ["b"], "0" * 64, [tmp_path / "out/b"])


def test_deflate64_stops_only_a_wanted_member_and_says_what_to_do(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as packed:
        packed.writestr("huge", "x")
        packed.writestr("small", "y")
        packed.getinfo("huge").compress_type = 9
    unpack(tmp_path / "a.zip", ["small"], None, [tmp_path / "small"])
    assert (tmp_path / "small").read_text() == "y"
    with pytest.raises(InputError, match="Deflate64.*name the folder"):
        unpack(tmp_path / "a.zip", ["huge"], None, [tmp_path / "huge"])


def test_a_listed_file_must_have_its_checksum(site, tmp_path):
    url, checksum = f"{site.url}/a.jsonl", hashlib.sha256(b"right").hexdigest().upper()
    site.files["/a.jsonl"] = b"wrong"
    with pytest.raises(InputError, match="a.jsonl: wrong checksum"):
        download_file(url, checksum, tmp_path / "a.jsonl")
    assert not (tmp_path / "a.jsonl").exists()
    site.files["/a.jsonl"] = b"right"
    download_file(url, checksum, tmp_path / "a.jsonl")
    assert (tmp_path / "a.jsonl").read_bytes() == b"right"


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_a_pickle_may_hold_inert_containers_and_numbers(tmp_path, protocol):
    values = [{1}, frozenset("a"), np.int32(-7), np.float32(0.5), Counter("aa"), defaultdict(int)]
    data = defaultdict(set, {np.int64(2**40 + n): value for n, value in enumerate(values)})
    (tmp_path / "a.pkl").write_bytes(pickle.dumps(data, protocol))
    assert load_mapping(tmp_path / "a.pkl") == data
    (tmp_path / "a.pkl").write_bytes(pickle.dumps(defaultdict(io.StringIO), protocol))
    with pytest.raises(InputError, match="asks for .*StringIO"):
        load_mapping(tmp_path / "a.pkl")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("types.pkl", pickle.dumps({"Paris": ["GPE"], "Rome": [2]}), "'Rome' is not a title with"),
        ("types.txt", b"Plato\nAnt\xf3n\n", "line 2.*UTF-8"),
        ("types.tsv", b"entity\ttype\nParis\tGPE\nRome\tcity\n", "line 3: the type is 'city'"),
        ("aliases.tsv", b"mention\tentity\tweight\na\tA\t1\nb\tB\t-1\n", "line 3: .*weight"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_check_before_a_download_reads_each_file_to_its_end(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    types, aliases = (list(tmp_path.glob(f"{kind}.*")) for kind in ("types", "aliases"))
    with pytest.raises(InputError, match=message):
        check_inputs(types, aliases, tmp_path / "checked")
    assert not (tmp_path / "checked").exists()
