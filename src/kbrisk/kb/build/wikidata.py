"""A catalogue of some of Wikidata's items, from the `wbgetentities` action of its API."""

import json
import logging
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import requests

from kbrisk.errors import InputError
from kbrisk.io.download import GIVE_CONTACT, Client, session
from kbrisk.kb.build.entry import Entry
from kbrisk.kb.identifiers import Kind, parse_id
from kbrisk.kb.wiki.site import Site
from kbrisk.progress import progress

log = logging.getLogger(__name__)

WIKIDATA = "https://www.wikidata.org"
_BATCH = 50  # the most ids that the API takes at once
_MAX_LAG = 5  # seconds by which Wikidata's replicas may be behind before it asks us to wait
_BUSY = frozenset({"maxlag", "ratelimited"})  # errors that come with status 200, and pass
# Wikidata counts this service's lag in, to slow editors down. It can last hours, and reading adds
# nothing to it.
_QUERY_SERVICE = "wikibase-queryservice"
_RESUME = "Run the command again later. It keeps what was fetched."


def wikidata_items(ids: Iterable[str]) -> list[str]:
    """The Wikidata ids among a file's ids, as "Q42". Refuses a file that has none."""
    parsed = {id: parse_id(id) for id in ids}
    others = sorted(id for id, form in parsed.items() if form.kind != Kind.WIKIDATA_ID)
    if len(others) == len(parsed):
        seen = f"ids such as {others[0][:80]!r}" if others else "no entity"
        raise InputError(
            f"--wikidata needs Wikidata ids, such as Q42, and the file has {seen}. For Wikipedia "
            "titles, use `kbrisk kb --wiki enwiki`. For your own ids, give a catalogue."
        )
    if others:
        log.warning("%d ids, such as %r, are no Wikidata ids.", len(others), others[0][:80])
    items = {form.value for form in parsed.values() if form.kind == Kind.WIKIDATA_ID}
    return sorted(items, key=lambda item: (len(item), item))


def _excuse(response: requests.Response) -> str | None:
    """Why Wikidata asks for a wait, if it does."""
    error = response.json().get("error", {}) if response.ok else {}
    if error.get("code") in _BUSY and error.get("type") != _QUERY_SERVICE:
        return str(error.get("info") or error["code"])
    return None


def _ask(client: Client, api: str, query: dict[str, Any]) -> dict[str, Any]:
    """The API's answer, which may be an error."""
    try:
        response = client.answer(api, _excuse, params=query)
        if response.status_code == 403:
            raise InputError(f"{api}: refused (403). {GIVE_CONTACT}")
        response.raise_for_status()
        answer: dict[str, Any] = response.json()
    except requests.JSONDecodeError as error:
        raise InputError(f"{api}: its answer is not JSON. {_RESUME}") from error
    except requests.RequestException as error:
        raise InputError(f"{api}: {_cause(error)}. {_RESUME}") from error
    if answer.get("error", {}).get("type") == _QUERY_SERVICE and client.params:
        client.params = {}  # without `maxlag`, from now on
        return _ask(client, api, query)
    return answer


def _cause(error: requests.RequestException) -> str:
    """What went wrong, without the long address that the error's own text repeats."""
    if error.response is not None:
        return f"answered with status {error.response.status_code}"
    return f"gave no usable answer ({getattr(error.args[0], 'reason', error.args[0])})"


def _entry(entity: dict[str, Any], languages: list[str], wiki: str) -> Entry:
    # An empty mapping may be written as an empty list.
    labels, descriptions, aliases, sitelinks = (
        entity.get(key) or {} for key in ("labels", "descriptions", "aliases", "sitelinks")
    )
    title = sitelinks.get(wiki, {}).get("title")
    names = [labels[code]["value"] for code in languages if code in labels]
    names += [alias["value"] for code in languages for alias in aliases.get(code, ())]
    name, *other_names = dict.fromkeys(names or [title or ""])
    lines = (descriptions[code]["value"] for code in languages if code in descriptions)
    url = None if title else f"{WIKIDATA}/wiki/{entity['id']}"
    return Entry(entity["id"], name, other_names, next(lines, None), url, len(sitelinks), title)


def _fetch(
    client: Client, api: str, items: list[str], languages: list[str], wiki: str
) -> Iterator[tuple[str, Entry | None]]:
    """Each item of a batch with its entry, or with None if Wikidata has no such item."""
    query = {
        "action": "wbgetentities",
        "ids": "|".join(items),
        "props": "labels|aliases|descriptions|sitelinks",
        "languages": "|".join(languages),
        "format": "json",
    }
    answer = _ask(client, api, query)
    if error := answer.get("error"):
        if error["code"] != "no-such-entity" or error.get("id") not in items:
            raise InputError(f"{api}: answered {error['code']} ({error.get('info')}). {_RESUME}")
        # One impossible id fails its whole batch.
        yield error["id"], None
        if rest := [item for item in items if item != error["id"]]:
            yield from _fetch(client, api, rest, languages, wiki)
        return
    entities = dict(answer["entities"])
    for entity in answer["entities"].values():  # a merged item has the data of its target
        if "redirects" in entity:
            entities |= dict.fromkeys(entity["redirects"].values(), entity)
    for item in items:
        if item in entities:
            entity = entities[item]
            yield item, None if "missing" in entity else _entry(entity, languages, wiki)
        elif len(items) > 1:  # of two items that were merged, an answer may name only one
            yield from _fetch(client, api, [item], languages, wiki)
        else:
            raise InputError(f"{api}: its answer says nothing of {item}. {_RESUME}")


def _read_cache(cache: Path, wanted: list[str]) -> dict[str, Entry | None]:
    """The answers to earlier requests of the same kind. A line that was cut off is left out."""
    answers = {}
    for line in cache.read_bytes().splitlines() if cache.exists() else ():
        with suppress(ValueError, TypeError):
            request, item, fields = json.loads(line)
            if request == wanted:
                answers[item] = Entry(*fields) if fields else None
    return answers


def fetch_entries(
    items: list[str], site: Site, cache: Path, contact: str | None = None, host: str = WIKIDATA
) -> list[Entry]:
    """An entry for each of the items that exists, with its title on `site`.

    Names are in the site's language, or else in English. Popularity is the number of sitelinks.
    Requests go one at a time, and each answer is added to the file `cache`.
    """
    api = f"{host.rstrip('/')}/w/api.php"
    # Under "mul" stand the names that many languages share.
    languages = list(dict.fromkeys([site.language, "mul", "en"]))
    wiki = site.name or f"{site.language.replace('-', '_')}wiki"
    request = [api, wiki, *languages]
    answers = _read_cache(cache, request)
    new = [item for item in items if item not in answers]
    log.info("Fetching %d items from %s; %d are cached.", len(new), api, len(items) - len(new))
    with session(contact) as client, cache.open("a", 1, "utf-8") as file:
        client.headers["Accept-Encoding"] = "gzip"
        client.params = {"maxlag": _MAX_LAG}
        file.write("\n" if new and file.tell() else "")  # an earlier run may have been cut off
        for first in progress(range(0, len(new), _BATCH), "requests to Wikidata"):
            try:
                fetched = dict(_fetch(client, api, new[first : first + _BATCH], languages, wiki))
            except (KeyError, TypeError, AttributeError) as error:
                raise InputError(f"{api}: its answer is not that of Wikidata's API.") from error
            file.writelines(json.dumps([request, *pair]) + "\n" for pair in fetched.items())
            answers |= fetched

    entries: dict[str, Entry] = {}
    for item in items:
        if entry := answers[item]:
            entry = entries.get(entry.id, entry)
            entries[entry.id] = entry._replace(alt_ids=[*entry.alt_ids, item])
    if missing := [item for item in items if not answers[item]]:
        log.warning("Wikidata does not have %d of the items, such as %s.", len(missing), missing[0])
    return list(entries.values())
