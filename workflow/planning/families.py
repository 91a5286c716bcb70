"""What the built-in model learns from. A family is some linkers' outputs on the same corpora."""

from planning.schema import Config
from planning.study import Study

_DUMP = "dump"  # the knowledge base of the study's dump alone


class Families:
    """The config's families, and the knowledge bases that their links are audited with."""

    def __init__(self, study: Study) -> None:
        self._files, self.folder = study.files, f"{study.work}/built_in"
        # By a knowledge base's name: its `sources`, and the `links` whose entities are fetched.
        self.bases: dict[str, Config] = {_DUMP: {"sources": study.files.dump, "links": []}}
        listed = study.config["built_in"]["families"]
        self.settings = [self._add(f) for f in listed if f["name"] in study.files.outputs]

    def _kb(self, name: str) -> str:
        return f"{self.folder}/kb/{name}"

    def _add(self, family: Config) -> Config:
        name = family["name"]
        files, catalogue = self._files.outputs[name], self._files.catalogues[name]
        every = [path for own in files.values() for path in own.values()]
        links = every if family.get("wikidata") else []
        names, wikipedia = None, self._kb(_DUMP)
        if catalogue or links:
            self.bases[f"{name}_names"] = {"sources": catalogue, "links": links}
            self.bases[f"{name}_wikipedia"] = {"sources": [wikipedia, *catalogue], "links": links}
            names, wikipedia = self._kb(f"{name}_names"), self._kb(f"{name}_wikipedia")
        evidence = {"names": names, "wikipedia": wikipedia if family.get("wikipedia") else None}
        evidence["opinions"] = f"{self.folder}/opinions/{name}" if family.get("ask") else None
        return {"name": name, "files": files, "learn": family.get("learn", True)} | evidence

    def linker_of(self, path: str) -> str | None:
        """The linker whose output a file is, if the built-in model learns from it."""
        learned = (family["files"].items() for family in self.settings if family["learn"])
        return next(
            (name for files in learned for name, own in files if path in own.values()), None
        )

    def repeated(self, repeats: Config) -> dict[str, dict[str, str]]:
        """The outputs on which verdicts are carried to repeats, each with its row's first cells."""
        return {
            path: {
                "family": family["name"],
                "linker": linker,
                "corpus": corpus,
                "role": "test" if linker in repeats["test_linkers"] else "design",
            }
            for family in self.settings
            if family["name"] in repeats["families"]
            for linker, own in family["files"].items()
            for corpus, path in own.items()
        }

    def inputs(self) -> list[str]:
        """Every output, knowledge base and folder of opinion files."""
        found = []
        for family in self.settings:
            found += [path for own in family["files"].values() for path in own.values()]
            found += filter(None, [family["names"], family["wikipedia"], family["opinions"]])
        return found
