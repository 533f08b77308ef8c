"""Tracks which layers (the config's named parts of the product) have a check that is proven to fail when they break."""

from functools import cache, partial

from msgspec import Struct

from cockpit.config.schema import Config
from cockpit.ledger.facts import Fact
from cockpit.rules.paths import matches
from cockpit.tasks import decisions
from cockpit.tasks.autonomy import layers
from cockpit.workspace.workspace import Workspace


class Proof(Struct):
    at: float
    commit: str
    fingerprint: str  # a hash of the check's command and files when it was proven
    since: float  # when the check was first proven with this fingerprint


class Survey(Struct):
    key: str = ""
    stray: list[str] = []  # source files outside every layer
    judges: list[str] = []  # the settings files and scripts of all the checks
    fingerprints: dict[str, str] = {}  # a hash of each layer's check


class LayerStatus(Struct):
    name: str
    check: str | None
    proven: bool
    detail: str
    proof: Proof | None = None


_SURVEY = Fact("survey", Survey)
PROOF = Fact("proof", Proof)  # for each layer: the record that its check failed when the layer was broken


def survey(ws: Workspace, tip: str | None = None) -> Survey:
    """Returns the trunk's check files, check hashes and source outside every layer, cached by commit and config."""
    if not ws.config.layers:
        return Survey()
    tip = tip or ws.tip()
    key = decisions.short_hash(ws, tip, repr(ws.config.layers), repr(ws.config.checks))
    found = _SURVEY.get(ws.ledger)
    if found is None or found.key != key:
        found = _survey(ws, tip, key)
        _SURVEY.set(ws.ledger, found)
    return found


def of_layers(ws: Workspace, surveyed: Survey) -> list[LayerStatus]:
    found = []
    for name, layer in ws.config.layers.items():
        proof = proof_of(ws, name)
        proven = proof is not None and proof.fingerprint == surveyed.fingerprints.get(name)
        if layer.check is None:
            detail = f"it has no check; name one as `check` under [layers.{name}]"
        elif proof is None:
            detail = f"not proven; run `cockpit prove {name}`"
        else:
            detail = "proven" if proven else f"its check has changed since; run `cockpit prove {name}`"
        found.append(LayerStatus(name, layer.check, proven, detail, proof))
    return found


def proof_of(ws: Workspace, layer: str) -> Proof | None:
    return PROOF.of(layer).get(ws.ledger)


def unproven_ground(ws: Workspace, paths: list[str]) -> list[str]:
    """Returns those of a candidate's paths that would change a check, or put source outside every layer."""
    judges = survey(ws).judges
    outside = layers.stray(paths, [layer.paths for layer in ws.config.layers.values()], judges)
    return [path for path in paths if path in judges or path in outside or layers.steers(path)]


def _survey(ws: Workspace, tip: str, key: str) -> Survey:
    config, entries = ws.config, ws.git.entries(tip)
    read = cache(lambda path: ws.git.text(tip, path) or "")
    check_files, fingerprints = {}, {}
    for name, check in config.checks.items():
        commands = [check.command, *filter(None, [config.setup])]
        check_files[name] = layers.files_of_check(commands, entries, partial(_judged_by, config, name), read)
    for name, layer in config.layers.items():
        if layer.check:
            check = config.checks[layer.check]
            services = [config.services[service].start for service in check.services]
            files = [(path, *entries[path]) for path in sorted(check_files[layer.check])]
            parts = (layer.paths, check.command, check.junit, services, config.setup, ascii(files))
            fingerprints[name] = decisions.short_hash(ws, *parts)
    every = sorted(set().union(*check_files.values()))
    stray = layers.stray(entries, [layer.paths for layer in config.layers.values()], set(every))
    return Survey(key, _printable(stray), _printable(every), fingerprints)


def _judged_by(config: Config, check: str, path: str) -> bool:
    return any(layer.check == check and matches(layer.paths, path) for layer in config.layers.values())


def _printable(paths: list[str]) -> list[str]:
    return [path.encode(errors="replace").decode() for path in paths]
