"""No secret in the added lines."""

import re

from cockpit.rules.review.facts import Facts, new_lines

_FORMS = {
    "a private key": r"-----BEGIN [A-Z ]*PRIVATE KEY",
    "an AWS access key": r"\b(AKIA|ASIA)[0-9A-Z]{16}\b",
    "a GitHub token": r"\b(gh[pousr]_[A-Za-z0-9]{36}|github_pat_\w{40})",
    "a GitLab token": r"\bglpat-[\w-]{20}",
    "a model API key": r"\bsk-((ant|proj|or|svcacct)-[\w-]{20}|[A-Za-z0-9]{32})",
    "a Google API key": r"\bAIza[\w-]{35}",
    "a Slack token": r"\bxox[abprs]-[\w-]{20}|hooks\.slack\.com/services/T\w+/B\w+/\w{20}",
    "a Stripe key": r"\b[sr]k_live_\w{20}",
    "a package registry token": r"\b(npm_[A-Za-z0-9]{36}|pypi-AgE[\w-]{50})",
    "a password or key": (
        r"(?i:secret|passw(or)?d|api_?key|access_?key|token)\w{0,20}[\"']?\s{0,4}[:=]\s{0,4}[\"']"
        r"(?=[^\"']{0,99}\d)(?=[^\"']{0,99}[a-z])(?=[^\"']{0,99}[A-Z])[\w+/=-]{24,200}[\"']"
    ),
}


def faults(facts: Facts) -> list[str]:
    """Names the file and the kind, never the value."""
    found = []
    for change in facts.changes:
        added = "\n".join(new_lines(change))
        kinds = [kind for kind, form in _FORMS.items() if re.search(form, added)]
        if facts.redact(added) != added:
            kinds.append("the value of a key from the environment")
        found += [f"{change.path} adds what looks like {kind}; remove it" for kind in kinds]
    return found
