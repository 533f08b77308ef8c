"""GitHub's REST API for one repository, on loopback, over a real bare repository.

gh speaks plain HTTP to `github.localhost`, and reaches this server as its proxy. Replies follow GitHub's REST
documentation for pulls, reviews, check runs, statuses, issues, deployments, branch rules, paging and rate limits.
Its GraphQL API has the merge queue and a comment's edits. `github_description` holds both against what GitHub publishes.
"""

import copy
import hashlib
import json
import os
import re
import subprocess
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

HOST, REPOSITORY, LOGIN = "github.localhost", "acme/widget", "loops-bot"
TOKEN = "made-up-token-7f3a9c51"
WHO = {f"GIT_{role}_{part}": "github" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}
ROUTES = []


def route(method, pattern):
    return lambda handler: ROUTES.append((method, re.compile(pattern), handler)) or handler


class Answer(Exception):
    """Any reply but a plain 200."""

    def __init__(self, status, body, headers=None):
        self.reply = status, {"message": body} if isinstance(body, str) else body, headers or {}


class Exchange(NamedTuple):
    """A request that a route has answered. Failures that a test stages are not among them."""

    method: str
    path: str
    query: dict
    fields: dict
    status: int
    body: object


class Bare:
    """A remote repository, and what other people do to it."""

    def __init__(self, path):
        self.path = path
        subprocess.run(["git", "init", "-q", "--bare", "--initial-branch=main", path], check=True)
        self.git("config", "receive.autoGC", "false")

    def git(self, *args, input="", env=None):
        env = {**os.environ, **WHO, **(env or {})}
        done = subprocess.run(
            ["git", *args], cwd=self.path, input=input, env=env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    @property
    def tip(self):
        return self.git("rev-parse", "main")

    def branches(self):
        listing = self.git("for-each-ref", "--format=%(refname:short) %(objectname)", "refs/heads")
        return dict(line.split() for line in listing.splitlines())

    def push(self, name, text="theirs\n", branch="main"):
        """Someone else's commit of one file."""
        blob = self.git("hash-object", "-w", "--stdin", input=text)
        rows = [row for row in self.git("ls-tree", branch).splitlines() if not row.endswith(f"\t{name}")]
        tree = self.git("mktree", input="\n".join([*rows, f"100644 blob {blob}\t{name}"]) + "\n")
        commit = self.git("commit-tree", tree, "-p", branch, "-m", f"Add {name}")
        self.git("update-ref", f"refs/heads/{branch}", commit)
        return commit

    def hook(self, name, script):
        (self.path / "hooks" / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.path / "hooks" / name).chmod(0o755)


class FakeGitHub:
    def __init__(self, bare):
        self.bare, self.requests, self.page_size = bare, [], 100
        self.pulls, self.issues, self.reviews, self.comments = {}, {}, {}, {}
        self.runs, self.statuses, self.logs, self.deployments = {}, {}, {}, []
        self.methods, self.rules, self.required_reviews = {"rebase", "squash", "merge"}, [], 0
        self.token, self.outage, self.protection = TOKEN, None, None
        self.name, self.forbidden, self.clock, self.login = REPOSITORY, None, time.time, LOGIN
        self.workflow_runs, self.edited, self.exchanges, self.counted = {}, {}, [], 0
        self.has_queue, self.queue, self.removals = False, [], {}
        self.meet = lambda line: None  # called for each request as it comes, side by side with others
        self._before, self._after, self._ids = {}, {}, iter(range(1000, 10**6))
        self._lock = threading.RLock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), type("Handler", (_Handler,), {"fake": self}))
        threading.Thread(target=self._server.serve_forever, args=(0.005,), daemon=True).start()
        proxy = f"http://127.0.0.1:{self._server.server_port}"
        self.env = {"GH_HOST": HOST, "GH_TOKEN": TOKEN, "HTTP_PROXY": proxy, "HTTPS_PROXY": proxy}
        self.env |= {"TCELL_MINIMIZE": "1", "GOGC": "off"}  # together they halve what it costs to start gh

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    # What happens on GitHub's side.

    def before(self, request, action):
        """Once, ahead of the next request that matches. It may raise an `Answer`."""
        self._before[request] = action

    def after(self, request, action):
        """Once, when the next request that matches has taken effect but has not been answered."""
        self._after[request] = action

    def head(self, number=1):
        pull = self.pulls[number]
        if pull["state"] == "open":
            pull["sha"] = self.bare.branches().get(pull["branch"], pull.get("sha"))
        return pull["sha"]

    def check(self, conclusion="success", name="build", commit=None, log="", of=None, app="github-actions"):
        """A job of the workflow run `of`. By default it replaces its namesake in the commit's one usual run."""
        run = {
            "id": next(self._ids),
            "name": name,
            "conclusion": conclusion,
            "app": {"slug": app},
        }
        run |= {"status": "completed" if conclusion else "in_progress", "output": {"title": None}}
        if of:
            commit, run["check_suite"] = of["head_sha"], {"id": of["check_suite_id"]}
        elif app != "github-actions":
            run["check_suite"] = {"id": next(self._ids)}
        self.runs.setdefault(commit or self.head(max(self.pulls)), {})[run["id"] if of else name] = run
        self.logs[run["id"]] = "".join(f"2026-01-01T00:00:00.0000000Z {line}\n" for line in log.splitlines())

    def workflow_run(self, commit, event, conclusion, workflow=1, branch="main"):
        run = {"check_suite_id": next(self._ids), "workflow_id": workflow, "name": f"workflow {workflow}"}
        run |= {"head_sha": commit, "head_branch": branch, "event": event, "conclusion": conclusion}
        self.workflow_runs.setdefault(commit, []).append(run)
        return run

    def review(self, login, state, body="", on_diff=None, number=1):
        review = {"id": next(self._ids), "user": {"login": login}, "state": state, "body": body}
        self.reviews.setdefault(number, []).append(review := review | {"commit_id": self.head(number)})
        if on_diff:
            self.comment(
                login, on_diff, number, path="feature.txt", line=1, pull_request_review_id=review["id"]
            )
        return review

    def comment(self, login, body, number=1, **place):
        comment = {"id": next(self._ids), "user": {"login": login}, "body": body, **place}
        comment |= {"created_at": self._now(), "updated_at": self._now()}
        self.comments.setdefault(number, []).append(comment)
        return comment

    def edit(self, comment, body):
        comment |= {"body": body, "updated_at": self._now()}
        self.edited[comment["id"]] = self._now()

    def _now(self):
        return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(self.clock()))

    def leave_queue(self, reason, number=1):
        """Returns the commit that the queue had made to check. A merge counts as a removal too."""
        tree = self.bare.git("merge-tree", "--write-tree", "main", self.head(number))
        group = self.bare.git("commit-tree", tree, "-p", "main", "-m", f"Merge group {next(self._ids)}")
        self.queue.remove(number)
        self.removals[number] = {
            "id": f"RFMQE_{next(self._ids)}",
            "reason": reason,
            "beforeCommit": {"oid": group},
        }
        if reason == "merged":
            self.merge(number)
        return group

    def issue(self, title, body="", labels=("cockpit",), **more):
        number = len(self.pulls) + len(self.issues) + 1
        self.issues[number] = {"number": number, "title": title, "body": body, "state": "open", **more}
        self.issues[number] |= {"user": {"login": "passer-by"}, "labels": [{"name": name} for name in labels]}
        return number

    def merge(self, number=1, method="squash", message="Merged by hand"):
        git, head, env = self.bare.git, self.head(number), {"GIT_COMMITTER_NAME": "GitHub"}
        parents = ["-p", "main", *["-p", head] * (method == "merge")]
        # A rebase copies each commit, with its author and date.
        rebased = git("rev-list", "--reverse", f"main..{head}").split() if method == "rebase" else []
        for source in rebased or [head]:
            if method == "rebase":
                message = git("log", "-1", "--format=%B", source)
                for field, form in (("NAME", "%an"), ("EMAIL", "%ae"), ("DATE", "%aI")):
                    env[f"GIT_AUTHOR_{field}"] = git("log", "-1", f"--format={form}", source)
            tree = git("merge-tree", "--write-tree", "main", source)
            commit = git("commit-tree", tree, *parents, input=message, env=env)
            parents = ["-p", commit]
        git("update-ref", "refs/heads/main", commit)
        self.pulls[number] |= {
            "state": "closed",
            "merged_at": "2026-01-01T00:00:00Z",
            "merge_commit_sha": commit,
        }
        return commit

    def asked(self, request):
        return [line for line in self.requests if re.search(request, line)]

    # The API.

    def serve(self, method, url, headers, fields):
        repository, path = re.fullmatch(
            r"(/repos/[^/]+/[^/]+|/repositories/1)?(.*)", unquote(url.path)
        ).groups()
        self.meet(line := f"{method} {path}")
        with self._lock:
            self.requests.append(line)
            try:
                if url.hostname == f"logs.{HOST}":
                    return 200, self.logs[int(path[1:])].encode(), {}
                if self.outage:
                    raise self.outage
                if headers.get("Authorization") != f"token {self.token}":
                    raise Answer(401, "Bad credentials")
                if repository not in (None, "/repositories/1", f"/repos/{self.name}"):
                    moved = {"Location": f"http://api.{HOST}/repositories/1{path}?{url.query}"}
                    raise Answer(301 if method == "GET" else 307, "Moved Permanently", moved)
                if self.forbidden and re.search(self.forbidden, line):
                    raise Answer(403, "Resource not accessible by personal access token")
                _run_once(self._before, line)
                self._version = headers.get("X-GitHub-Api-Version")
                try:
                    status, body, more = self._dispatch(method, path, url, fields)
                    whole = f"/repos/{self.name}{path}" if repository else path
                    self.exchanges.append(
                        Exchange(method, whole, self._query, fields, status, copy.deepcopy(body))
                    )
                    if method == "GET" and status == 200:
                        more["ETag"] = f'W/"{hashlib.sha256(json.dumps(body).encode()).hexdigest()}"'
                        if more["ETag"] == headers.get("If-None-Match"):
                            return 304, b"", more
                    self.counted += 1  # against the rate limit
                    return status, body, more
                finally:
                    _run_once(self._after, line)
            except Answer as answer:
                return answer.reply

    def _dispatch(self, method, path, url, fields):
        for wanted, pattern, handler in ROUTES:
            if wanted == method and (match := pattern.fullmatch(path)):
                self._url, self._query = url, dict(parse_qsl(url.query))
                parts = (int(x) if re.fullmatch(r"\d{1,9}", x) else x for x in match.groups())
                try:
                    return 200, handler(self, *parts, **fields), {}
                except Answer as answer:
                    return answer.reply
        raise Answer(404, "Not Found")

    def _page(self, items, under=None):
        size, page = (
            min(int(self._query.get("per_page", 30)), self.page_size),
            int(self._query.get("page", 1)),
        )
        shown = items[(page - 1) * size : page * size]
        following = f"http://api.{HOST}/repositories/1/x?{urlencode(self._query | {'page': page + 1})}"
        link = {"Link": f'<{following}>; rel="next"'} if len(items) > page * size else {}
        raise Answer(200, {"total_count": len(items), under: shown} if under else shown, link)

    def _commit(self, ref):
        return self.bare.git("rev-parse", ref) if ref.startswith("heads/") else ref

    @route("GET", "/user")
    def _user(self):
        return {"login": self.login}

    @route("GET", "")
    def _repository(self):
        allows = {
            "allow_rebase_merge": "rebase",
            "allow_squash_merge": "squash",
            "allow_merge_commit": "merge",
        }
        return {key: method in self.methods for key, method in allows.items()} | {
            "full_name": self.name,
            "permissions": {"push": True},
        }

    @route("GET", "/rules/branches/main")
    def _rules(self):
        self._page(self.rules)

    @route("GET", "/branches/main/protection")
    def _protection(self):
        if self.protection is None:
            raise Answer(404, "Branch not protected")
        return {"url": f"http://api.{HOST}/repos/{REPOSITORY}/branches/main/protection", **self.protection}

    @route("GET", "/pulls")
    def _list_pulls(self):
        state, head = self._query.get("state", "open"), self._query.get("head")
        found = [
            n
            for n, pull in self.pulls.items()
            if head in (None, f"{self.name.partition('/')[0]}:{pull['branch']}")
        ]
        listed = [self._pull(number) for number in found if state in ("all", self.pulls[number]["state"])]
        self._page(
            [{key: value for key, value in pull.items() if key != "mergeable_state"} for pull in listed]
        )

    @route("POST", "/pulls")
    def _open(self, title, body, head, base):
        if any(pull["branch"] == head and pull["state"] == "open" for pull in self.pulls.values()):
            errors = [{"message": f"A pull request already exists for acme:{head}."}]
            raise Answer(422, {"message": "Validation Failed", "errors": errors})
        number = len(self.pulls) + len(self.issues) + 1
        self.pulls[number] = {"title": title, "body": body, "branch": head, "target": base, "state": "open"}
        raise Answer(201, self._pull(number))

    @route("GET", r"/pulls/(\d+)")
    def _pull(self, number):
        head, pull = self.head(number), dict(self.pulls[number])
        if self._version != "2022-11-28":  # later ones lack it, and the default will be one of them
            pull.pop("merge_commit_sha", None)
        # Reports differ on what a queue does to the state, so this gives the one that is harder to deal with.
        state = "blocked" if self._lacks_reviews(number) or self.has_queue else "clean"
        return {
            "merged_at": None,
            **{key: value for key, value in pull.items() if key not in ("branch", "target", "sha")},
            "number": number,
            "node_id": f"PR_{number}",
            "html_url": f"http://{HOST}/{REPOSITORY}/pull/{number}",
            "head": {"ref": pull["branch"], "sha": head},
            "base": {"ref": pull["target"], "sha": "0" * 40},
            "mergeable_state": pull.get("mergeable_state", state),
        }

    def _lacks_reviews(self, number):
        approvals = [review for review in self.reviews.get(number, []) if review["state"] == "APPROVED"]
        return len(approvals) < self.required_reviews

    @route("PATCH", r"/pulls/(\d+)")
    def _update(self, number, **fields):
        self.pulls[number] |= fields
        return self._pull(number)

    @route("PUT", r"/pulls/(\d+)/merge")
    def _merge(self, number, merge_method, commit_title, commit_message, sha=None):
        """As for an administrator, whom the branch's protection does not stop."""
        if self.has_queue:
            raise Answer(405, "Changes must be made through the merge queue")
        if self.pulls[number]["state"] != "open" or merge_method not in self.methods:
            raise Answer(405, "Pull Request is not mergeable")
        if sha not in (None, self.head(number)):
            raise Answer(409, "Head branch was modified. Review and try the merge again.")
        return {
            "merged": True,
            "sha": self.merge(number, merge_method, f"{commit_title}\n\n{commit_message}"),
        }

    @route("GET", r"/pulls/(\d+)/reviews")
    def _list_reviews(self, number):
        self._page(self.reviews.get(number, []))

    @route("GET", r"/(pulls|issues)/(\d+)/comments")
    def _list_comments(self, kind, number):
        found = [_dated(one) for one in self.comments.get(number, []) if ("path" in one) == (kind == "pulls")]
        self._page([one for one in found if one["updated_at"] > self._query.get("since", "")])

    @route("POST", r"/issues/(\d+)/comments")
    def _add_comment(self, number, body):
        raise Answer(201, _dated(self.comment(self.login, body, number)))

    @route("PATCH", r"/issues/comments/(\d+)")
    def _edit_comment(self, id, body):
        comment = next(one for listed in self.comments.values() for one in listed if one["id"] == id)
        self.edit(comment, body)
        return _dated(comment)

    @route("GET", "/issues")
    def _list_issues(self):
        label = {"name": self._query["labels"]}
        self._page([one for one in self.issues.values() if one["state"] == "open" and label in one["labels"]])

    @route("PATCH", r"/issues/(\d+)")
    def _update_issue(self, number, **fields):
        self.issues[number] |= fields
        return self.issues[number]

    @route("GET", "/commits/(.+)/check-runs")
    def _list_runs(self, ref):
        commit = self._commit(ref)
        usual = {"head_sha": commit, "check_suite": {"id": 1}}
        self._page([usual | run for run in self.runs.get(commit, {}).values()], "check_runs")

    @route("GET", "/actions/runs")
    def _list_workflow_runs(self):
        commit = self._query.get("head_sha")
        found = list(self.workflow_runs.get(commit, []))
        if ends := {
            run["conclusion"] for run in self.runs.get(commit, {}).values() if "check_suite" not in run
        }:
            is_on_trunk = commit in self.bare.git("rev-list", "--first-parent", "main")
            event, branch = ("push", "main") if is_on_trunk else ("pull_request", "a-branch")
            end = next((end for end in (None, "failure", "cancelled") if end in ends), "success")
            found.append(
                {
                    "check_suite_id": 1,
                    "workflow_id": 0,
                    "event": event,
                    "head_branch": branch,
                    "conclusion": end,
                }
            )
        self._page(
            [run | {"status": "completed" if run["conclusion"] else "in_progress"} for run in found],
            "workflow_runs",
        )

    @route("GET", "/commits/(.+)/status")
    def _list_statuses(self, ref):
        self._page(self.statuses.get(self._commit(ref), []) if self.statuses else [], "statuses")

    @route("GET", r"/actions/jobs/(\d+)/logs")
    def _log(self, id):
        raise Answer(302, b"", {"Location": f"http://logs.{HOST}/{id}"})

    @route("GET", "/deployments")
    def _list_deployments(self):
        """Newest first, which GitHub's description of its API does not promise."""
        self._page([{"id": id, "sha": sha} for id, (sha, _) in enumerate(self.deployments)][::-1])

    @route("GET", r"/deployments/(\d+)/statuses")
    def _deployment_statuses(self, id):
        self._page([{"state": self.deployments[id][1]}])

    @route("POST", "/graphql")
    def _graphql(self, query, variables):
        kind, _, number = variables["id"].partition("_")
        if "enqueuePullRequest" in query:
            return self._enqueue(int(number), variables["head"])
        if kind == "IC":
            return {"data": {"node": {"lastEditedAt": self.edited.get(int(number))}}}
        number = int(number)
        decision = "REVIEW_REQUIRED" if self._lacks_reviews(number) else "APPROVED"
        node = {
            "merged": "merged_at" in self.pulls[number],
            "isMergeQueueEnabled": self.has_queue,
            "isInMergeQueue": number in self.queue,
            "reviewDecision": decision if self.required_reviews else None,
            "timelineItems": {"nodes": [self.removals[number]] if number in self.removals else []},
        }
        return {"data": {"node": node}}

    def _enqueue(self, number, head):
        for is_wrong, message in [
            (not self.has_queue, "No merge queue found for branch 'main'"),
            (number in self.queue, "Pull request is already in the queue"),
            (head != self.head(number), "Pull request head has changed"),
            (self._lacks_reviews(number), "Pull request At least 1 approving review is required"),
        ]:
            if is_wrong:
                return {
                    "data": {"enqueuePullRequest": None},
                    "errors": [{"type": "UNPROCESSABLE", "message": message}],
                }
        self.queue.append(number)
        return {"data": {"enqueuePullRequest": {"mergeQueueEntry": {"id": f"MQE_{number}"}}}}


def _dated(comment):
    """The comments that are stored with the first release's state have no dates."""
    long_ago = dict.fromkeys(("created_at", "updated_at"), "2026-01-01T00:00:00Z")
    return long_ago | comment | {"node_id": f"IC_{comment['id']}"}


def _run_once(actions, line):
    for request in [request for request in actions if re.search(request, line)]:
        actions.pop(request)()


class _Handler(BaseHTTPRequestHandler):
    def _answer(self):
        fields = json.loads(self._body() or "{}")
        status, body, headers = self.fake.serve(self.command, urlsplit(self.path), self.headers, fields)
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        kind = "text/plain" if isinstance(body, bytes) else "application/json; charset=utf-8"
        self.send_response(status)
        for name, value in {"Content-Type": kind, "Content-Length": len(data), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def handle(self):
        with suppress(ConnectionError):  # some tests kill gh, or let it time out
            super().handle()

    def _body(self):
        body = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        while self.headers.get("Transfer-Encoding") == "chunked":
            size = int(self.rfile.readline(), 16)
            body += self.rfile.read(size + 2)[:size]
            if not size:
                break
        return body

    do_GET = do_POST = do_PATCH = do_PUT = _answer

    def log_message(self, *args):
        pass
