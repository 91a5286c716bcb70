"""Where a study's input files are: on disk, in an archive, online, or made by the demo."""

import glob
from collections.abc import Sequence
from pathlib import Path

from planning.schema import Config, ConfigError, Keys, require

_DCA_VECTORS = "dca:generated/embeddings/word_ent_embs"
_DCA_FILES = {
    "words": f"{_DCA_VECTORS}/dict.word",
    "word_vectors": f"{_DCA_VECTORS}/word_embeddings.npy",
    "entities": f"{_DCA_VECTORS}/dict.entity",
    "entity_vectors": f"{_DCA_VECTORS}/entity_embeddings.npy",
    "in_links": "dca:entityid_dictid_inlinks_uniq.pkl",
}


class MissingFilesError(Exception):
    """Paths of the config that lead to no file."""

    def __init__(self, errors: list[ConfigError]) -> None:
        super().__init__(errors)
        self.errors = errors

    def explain(self, files: Sequence[Path]) -> str:
        """A line per path, and then what to do."""
        lines = dict.fromkeys(error.explain(files) for error in self.errors)
        return "\n".join(lines) + (
            "\nCorrect each path, or name the data folder with --config data_dir=FOLDER "
            "(docs/data.md shows its layout). config/open.yaml is a study that needs no files."
        )


def _matching(folder: Path, pattern: Path, any_depth: bool = False) -> list[str]:
    """The file of that name, or else those that it matches as a glob."""
    if (folder / pattern).is_file():
        return [str(folder / pattern)]
    escaped = str(glob.escape(str(folder)) / pattern)
    return sorted(glob.glob(escaped, recursive=any_depth))  # noqa: PTH207


def own_files(config: Config, path: str, *keys: str) -> list[str]:
    """The user's Python files at a path of the config, which `keys` lead to."""
    folder, pattern = Path(config["data_dir"]).expanduser(), Path(path).expanduser()
    if files := _matching(folder, pattern):
        return files
    raise ConfigError(keys, f"{folder / pattern} does not exist. Paths start from `data_dir`.")


class Files:
    """Resolves every path of the config at once, so that missing files stop all jobs."""

    def __init__(self, config: Config, work: str) -> None:
        self._config, self._work = config, work
        self._folder = Path(config["data_dir"]).expanduser()
        self._missing: list[ConfigError] = []
        self.members: dict[str, set[str]] = {name: set() for name in config["archives"]}
        self.local: list[str] = []  # every plain input file, downloaded ones too
        datasets, dump, vectors = config["datasets"], config["dump"], config["word_vectors"]
        self.datasets = {
            d["name"]: self._all(d["paths"], "datasets", d["name"], "paths") for d in datasets
        }
        self.mention_types = {
            d["name"]: self._all([d.get("types")], "datasets", d["name"], "types") for d in datasets
        }
        self.aliases = self._all(config["prior"]["aliases"], "prior", "aliases")
        self.entity_types = self._all(config["entity_types"], "entity_types")
        self.relatedness = self._all(config["relatedness"]["paths"], "relatedness", "paths")
        self.audits = {
            a["name"]: self._all([a["path"]], "audit", a["name"], "path")
            for a in config["audit"]["sets"]
        }
        self.outputs, self.catalogues = self._families(config["built_in"])
        self.labels = {
            corpus: own | {"path": self._all([own["path"]], "missed", "labels", corpus)[0]}
            for corpus, own in config["missed"]["labels"].items()
            if self.outputs
        }
        linkers = config["linkers"]
        self.predictions = {
            name: {
                dataset: self._all(
                    [paths] if isinstance(paths, str) else paths, "linkers", name, dataset
                )
                for dataset, paths in linker.get("predictions", {}).items()
            }
            for name, linker in linkers.items()
        }
        self.modules = {
            name: self._all([linker["module"]], "linkers", name, "module")[0]
            for name, linker in linkers.items()
            if "module" in linker
        }
        scorers = [scorer["module"] for scorer in config["scorers"]]
        self._all([*config["metrics"], *scorers])  # provenance records them with the other inputs
        self.word_vectors = self._all([vectors["file"]], "word_vectors", "file")
        self.published = {
            name: self._all([path], "word_vectors", "published")[0]
            for name, path in _DCA_FILES.items()
            if vectors["published"]
        }
        if not dump["files"] and not dump["date"]:
            raise ConfigError(["dump"], "set `files`, or a `date` to download, such as latest.")
        self.downloaded = f"resources/{dump['wiki']}-{dump['date']}-{dump['layout']}"
        self.dump = self._all(dump["files"], "dump", "files") or [self.downloaded]
        self.archives = {
            name: self._all([archive.get("path")], "archives", name, "path")
            or [f"resources/{name}.archive"]
            for name, archive in config["archives"].items()
            if self.members[name]
        }
        if self._missing:
            raise MissingFilesError(self._missing)

    def _families(self, built_in: Config) -> tuple[Config, Config]:
        """Each family's outputs and catalogue; none at all if they are optional and any lacks."""
        missing, local, families = len(self._missing), len(self.local), built_in["families"]
        outputs = {family["name"]: self._outputs(family) for family in families}
        catalogues = {
            f["name"]: self._all([f.get("catalogue")], "built_in", f["name"], "catalogue")
            for f in families
        }
        if built_in["optional"] and self._missing[missing:]:
            del self._missing[missing:], self.local[local:]
            return {}, {}
        return outputs, catalogues

    def _outputs(self, family: Config) -> dict[str, dict[str, str]]:
        """The file of each of a family's linkers on each of its corpora."""
        return {
            linker: {
                corpus: self._find(path.replace("{corpus}", corpus), ("built_in", linker))[0]
                for corpus in family["corpora"]
            }
            for linker, path in family["linkers"].items()
        }

    def _all(self, paths: list, *keys: str) -> list[str]:
        return [file for path in paths if path for file in self._find(path, keys)]

    def _find(self, path: str, keys: Keys) -> list[str]:
        origin, colon, name = path.partition(":")
        if colon and origin == "demo":
            return [f"{self._work}/demo/{name}"]
        if colon and origin in self.members:
            return self._in_archive(origin, name, keys)
        if colon and origin in self._config["downloads"]:
            require(name, list(self._config["downloads"][origin]["files"]), *keys)
            self.local.append(f"resources/{origin}/{name}")
            return self.local[-1:]
        return self._on_disk(self._folder, Path(path).expanduser(), keys)

    def _in_archive(self, archive: str, member: str, keys: Keys) -> list[str]:
        copy = self._config["archives"][archive].get("path")
        if copy and (folder := self._folder / Path(copy).expanduser()).is_dir():
            return self._on_disk(folder, Path("**", member), keys, any_depth=True)[:1]
        self.members[archive].add(member)
        return [f"{self._work}/{archive}-archive/{member}"]

    def _on_disk(
        self, folder: Path, pattern: Path, keys: Keys, any_depth: bool = False
    ) -> list[str]:
        if not (files := _matching(folder, pattern, any_depth)):
            files = [str(folder / pattern)]
            self._missing.append(ConfigError(keys, f"{folder / pattern} does not exist."))
        self.local += files
        return files

    def is_linker(self, dataset: str) -> bool:
        """Whether a data set's files are also given as a linker's predictions for it."""
        given = {path for files in self.predictions.values() for path in files.get(dataset, ())}
        return given.issuperset(self.datasets[dataset])

    def unpacked(self, archive: str) -> list[str]:
        """Where the files that the study takes from an archive go."""
        return [f"{self._work}/{archive}-archive/{name}" for name in sorted(self.members[archive])]
