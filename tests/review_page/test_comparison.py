"""The page of a comparison's sample."""

from kbrisk import api


def output(*entities):
    return [
        {
            "id": n,
            "text": f"Trip {n} to Paris",
            "mentions": [{"start": 10, "end": 15, "entity": id}],
        }
        for n, id in enumerate(entities)
    ]


def test_the_other_versions_entity_is_offered_and_the_export_decides(browser, tmp_path):
    old, new = output(*["Paris, Texas"] * 8), output(*["Paris"] * 8)
    api.compare(old, new, 4, html=tmp_path / "sample.html")
    browser.open(tmp_path / "sample.html")
    shown = browser.run('return JSON.parse(document.querySelector("#data").textContent)')
    ids = [shown["entities"][link["entity"]]["id"] for link in shown["links"]]
    browser.keys("".join("a" if id == "Paris" else "1" for id in ids))
    found = api.compare(old, new, verdicts=browser.exported())
    assert (found.checked, found.right["difference"], found.wrong["difference"]) == (4, 8, -8)
