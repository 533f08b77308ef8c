"""The part of `doctor` that tries the git remote, gh's login and the `notify` targets. It sends and pushes nothing."""

from collections.abc import Iterator
from urllib.parse import quote

from cockpit.forge import conversation, sync
from cockpit.forge.connection import connect
from cockpit.forge.github import address, branch_rules
from cockpit.forge.github.client import Client
from cockpit.forge.github.mergeability import is_operator
from cockpit.forge.github.replies import Repository, User
from cockpit.forge.records import RemoteError
from cockpit.forge.remote import Remote
from cockpit.git import signing
from cockpit.model.errors import Refused
from cockpit.model.evidence import Result, Status
from cockpit.model.text import some
from cockpit.supervisor import notify_targets, notifying
from cockpit.workspace.trail import Trail
from cockpit.workspace.workspace import Workspace

TIMEOUT = 30.0
_BELL = "it rings in the screen, or in the terminal of `cockpit run`"


def examine(ws: Workspace, trail: Trail) -> Iterator[Result]:
    notify_targets.hide_secrets(ws.config.notify, ws.redactor)
    if ws.config.land != "local":
        trail.doing("the remote")
        yield _remote(ws)
        trail.doing("GitHub")
        yield from _github(ws)
    elif address.is_needed(ws):
        yield Result("github", "unknown", '[github] has no effect until `land` is "push" or "pr"')
    for entry in ws.config.notify:
        yield _target(ws, entry)


def _target(ws: Workspace, entry: str) -> Result:
    name = f"notify {notify_targets.name_of(entry)}"
    try:
        notify_targets.prepare(entry)
    except Refused as error:
        return Result(name, "fail", str(error))
    if problem := notifying.problem(ws, entry):
        return Result(name, "fail", problem)
    return Result(name, "pass", _BELL if entry == "bell" else "ready; nothing was sent")


def _remote(ws: Workspace) -> Result:
    try:
        remote = Remote(ws, TIMEOUT)
        standing = sync.compare(ws, remote, remote.fetch_trunk())
        remote.push(ws.tip(), f"refs/heads/cockpit/doctor-{ws.tip()[:10]}", dry_run=True)
    except RemoteError as error:
        hint = "See that `git fetch` and `git push` work without asking you anything."
        return Result("remote", "fail", str(error) if error.answered else f"{error}\n{hint}")
    return Result("remote", "fail" if standing.needs_operator else "pass", standing.detail)


def _github(ws: Workspace) -> Iterator[Result]:
    try:
        if address.find(ws):
            with connect(ws) as github:
                results = [_access(github), *_reading_ci(github), *_rules(github), *_digest_issue(github)]
            yield from results
    except RemoteError as error:
        hint = "; check `github.repository`, and that this login can see it" if error.status == 404 else ""
        yield Result("github", "fail" if address.is_needed(ws) else "unknown", f"{error}{hint}")


def _access(github: Client) -> Result:
    config, repository = github.ws.config, github.get("", Repository)
    name, may_write = repository.full_name, repository.permissions.get("push", True)
    try:
        user = github.get("/user", User)
    except RemoteError as error:
        if error.status != 403:
            raise
        user = User("an app")  # An app's token belongs to no user.
    if config.land == "pr" and not may_write:
        return Result("github", "fail", f"{user.login} cannot write to {name}; give that login write access")
    remarks = [f"{name}, as {user.login}"]
    if name.lower() != github.address.repository.lower():
        remarks.append(f"It has moved from {github.address.repository}; cockpit follows it.")
    if config.land == "pr" and not config.github.operators:
        remarks.append("A pull request opens once you have approved its change in cockpit.")
    elif config.land == "pr":
        remarks.append("Pull requests open, and run CI with its secrets, before you have approved them.")
        if is_operator(user, config.github.operators):
            remarks.append("GitHub will not let you approve what is opened in your name; approve in cockpit.")
    return Result("github", "pass", "\n".join(remarks))


def _reading_ci(github: Client) -> Iterator[Result]:
    """A token may see the repository and not its CI. Only `pr` cannot land without that."""
    tip = f"commits/heads/{quote(github.ws.trunk)}"
    for what, path in {
        "checks": f"{tip}/check-runs",
        "statuses": f"{tip}/status",
        "actions": "actions/runs",
    }.items():
        try:
            github.request("GET", f"{path}?per_page=1")
        except RemoteError as error:
            if error.status == 403:
                fix = "Use `gh auth login`, a classic token or an app's token: a fine-grained one cannot read checks."
                status: Status = "fail" if github.ws.config.land == "pr" else "unknown"
                yield Result("github CI", status, f"this login cannot read {what} ({error})\n{fix}")
                return
            if error.status not in (404, 409, 422):  # These mean that the trunk has not been pushed yet.
                raise


def _rules(github: Client) -> Iterator[Result]:
    ws, rules = github.ws, branch_rules.of_the_trunk(github)
    if rules.forbid_pushes and ws.config.land == "push":
        yield Result(
            "github rules", "fail", f"{branch_rules.no_pushes(ws)}\n{branch_rules.USE_PULL_REQUESTS}"
        )
    if rules.need_signatures and not signing.is_on(ws.git):
        # GitHub may still squash a pull request for the login that opened it, and sign the result itself.
        status: Status = "fail" if ws.config.land == "push" else "unknown"
        yield Result("github rules", status, f"{branch_rules.unsigned(ws)}\n{branch_rules.TURN_ON_SIGNING}")


def _digest_issue(github: Client) -> Iterator[Result]:
    config = github.ws.config.github
    if config.digest_issue is None:
        return
    try:
        github.request("GET", f"issues/{config.digest_issue}/comments?per_page=1")
    except RemoteError as error:
        if error.status not in (403, 404, 410):
            raise
        yield Result("digest issue", "fail", f"#{config.digest_issue}: {error}; check `github.digest_issue`")
        return
    replies = "nobody can answer there until `github.operators` names them"
    if conversation.is_on(github.ws):
        replies = f"replies by {some(config.operators)} count as your answers"
    yield Result("digest issue", "pass", f"#{config.digest_issue}; {replies}")
