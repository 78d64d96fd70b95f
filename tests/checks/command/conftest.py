import json

import pytest
from repos import BUGGY


def contract_with(checks):
    tables = ['[checks.tests]\noff = "not the subject"\n']
    for name, keys in checks.items():
        keys = {"run": keys} if isinstance(keys, str) else keys
        lines = "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())
        tables.append(f'[checks.{name}]\nkind = "command"\n{lines}')
    return "".join(tables)


@pytest.fixture
def contract():
    return contract_with


@pytest.fixture
def judged(repo):
    """Several checks in one run of `verify`, each given as its command or its keys."""

    def judge(base, work, **checks):
        project = repo({"calc.py": BUGGY, "couldfail.toml": contract_with(checks), **base}).write(work)
        before = project.state()
        answer = project.verify()
        assert project.state() == before
        answer.outcomes = {name: answer.outcome(name) for name in checks}
        return answer

    return judge
