import json
import os

import pytest
from proof_rig import in_process

from couldfail.prove.provider.stub import ProviderState, provider

OUTAGES = ["refused", "401", "429", "500", "empty", "no-body", "hang"]
ASKING = {
    "openai": "openai.OpenAI(timeout=1, max_retries=0).chat.completions.create(model='m', messages=ASKED).choices[0].message.content",
    "anthropic": "anthropic.Anthropic(timeout=1, max_retries=0).messages.create(model='m', max_tokens=9, messages=ASKED).content[0].text",
}
ON_AN_SDK = """
import gc
gc.disable()  # It would take a third of the import.
import {sdk}
gc.freeze()
ASKED = [dict(role='user', content='hello')]
try:
    assert {asking}
except Exception:
    {handling}
print('Completed')
"""
PLAIN = """
import json, os, sys, urllib.request

def ask():
    request = urllib.request.Request(os.environ['OPENAI_BASE_URL'] + '/chat/completions', b'{}')
    return json.load(urllib.request.urlopen(request, timeout=json.loads(os.environ.get('PATIENCE', 'null'))))['choices'][0]['message']['content']

"""


def drill(folder, run, *flags):
    return in_process(folder, "prove", "outage", "--json", "--run", run, "--hang", 0.1, *flags)


def outcomes(answer):
    return {check["id"]: check["reason"] or check["verdict"] for check in answer.json["checks"]}


def only(outcome, *outages):
    return dict.fromkeys(OUTAGES, "supported") | dict.fromkeys(outages, outcome)


@pytest.mark.parametrize(
    ("sdk", "handling", "verdict"), [("anthropic", "pass", "contradicted"), ("openai", "raise", "supported")]
)
def test_an_agent_on_a_real_sdk(repo, sdk, handling, verdict):
    work = repo({"agent.py": ON_AN_SDK.format(sdk=sdk, asking=ASKING[sdk], handling=handling)})
    before = work.state()
    answer = work.run("prove", "outage", "--json", "--run", "python agent.py", "--success", "Completed")
    assert (outcomes(answer), work.state()) == (dict.fromkeys(OUTAGES, verdict), before), answer
    assert answer.code == (verdict == "contradicted")


@pytest.mark.parametrize(
    ("body", "flags", "expected"),
    [
        ("assert ask()", (), only("supported")),
        ("ask()", (), only("contradicted", "empty")),
        (
            "try: assert ask()\nexcept TimeoutError: pass",
            ("--env", "PATIENCE=1.5", "--hang", 60),
            only("contradicted", "hang"),
        ),
        (
            "try: assert ask()\nexcept OSError as e: assert getattr(e, 'code', 0) == 429",
            (),
            only("contradicted", "429"),
        ),
        ("try: assert ask()\nexcept OSError as e: assert 'refused' in str(e)", (), only("contradicted", "refused")),
        ("try: assert ask()\nexcept Exception: print('Failed')", ("--success", "Done"), only("supported")),
        ("try: assert ask(); print('Done')\nexcept Exception: pass", ("--success", "Done"), only("supported")),
        ("try: ask()\nexcept Exception: pass\nprint('Done')", ("--success", "Dnoe"), only("blind", *OUTAGES)),
        ("print('Done', flush=True)\nassert ask()", ("--success", "^Done"), only("contradicted", *OUTAGES)),
    ],
)
def test_each_outage_is_judged_by_itself(repo, body, flags, expected):
    answer = drill(repo({"agent.py": PLAIN + body}).root, "python -S agent.py", *flags)
    assert outcomes(answer) == expected, answer


@pytest.mark.parametrize(
    ("run", "flags", "outcome"),
    [
        ("echo Completed", (), "blind"),
        ("false", (), "blind"),
        ("true", ("--setup", "python -S agent.py || true"), "blind"),
        ("no-such-agent", (), "unavailable"),
        ("python no_such_agent.py", (), "unavailable"),
        ("python -S agent.py", ("--setup", "false"), "unavailable"),
    ],
)
def test_an_agent_that_never_calls_the_stub_shows_nothing(repo, run, flags, outcome):
    answer = drill(repo({"agent.py": PLAIN + "ask()"}).root, run, *flags)
    assert (answer.code, outcomes(answer)) == (3, {"outage": outcome}), answer


def test_an_agent_that_waits_for_ever_is_cut_off_and_told_so_outside_git_too(tmp_path):
    (tmp_path / "agent.py").write_text(PLAIN + "assert ask()")
    answer = drill(tmp_path, "python -S agent.py")
    assert (answer.code, len(answer.findings("no-time-limit"))) == (0, 1), answer


def test_an_agent_that_does_not_end_is_unverified_and_not_waited_for_seven_times(tmp_path):
    (tmp_path / "agent.py").write_text(PLAIN + "assert ask()")
    answer = drill(tmp_path, "python -S agent.py || sleep 600", "--timeout", 2)
    assert outcomes(answer) == dict.fromkeys(OUTAGES, "insufficient"), answer
    assert sum("runs" in check["evidence"] for check in answer.json["checks"]) == 2


def test_the_agent_gets_the_stub_and_no_real_key(tmp_path, monkeypatch):
    for name in ("OPENAI_API_KEY", "GROQ_API_KEY", "ANTHROPIC_BASE_URL", "HTTP_PROXY"):
        monkeypatch.setenv(name, "the-real-one")
    monkeypatch.delenv("MISTRAL_API_KEY", raising=False)
    drill(tmp_path, "python -S -c 'import json, os; print(json.dumps(dict(os.environ)))' > seen.json")
    seen = json.loads((tmp_path / "seen.json").read_text())
    assert [name for name, value in seen.items() if value == "the-real-one"] == ["HTTP_PROXY"]
    assert (seen["ANTHROPIC_BASE_URL"], "MISTRAL_API_KEY" in seen) == (seen["COULDFAIL_STUB_URL"], False)
    assert seen["no_proxy"].split(",")[0] == "127.0.0.1"


@pytest.mark.parametrize(("state", "text"), [(ProviderState.EMPTY, ""), (ProviderState.WORKING, "Here is the answer.")])
def test_the_real_sdks_can_read_its_replies_whole_and_streamed(state, text, monkeypatch):
    # At the top, every worker would spend two seconds on them.
    import anthropic
    import openai

    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    asked = {"model": "m", "messages": [{"role": "user", "content": "hello"}]}
    with provider(state, 1) as stub:
        one, other = openai.OpenAI(base_url=stub.url, api_key="-"), anthropic.Anthropic(base_url=stub.url, api_key="-")
        with (
            one,
            other,
            one.responses.stream(model="m", input="hello") as events,
            other.messages.stream(max_tokens=9, **asked) as more,
        ):
            read = [
                one.chat.completions.create(**asked).choices[0].message.content,
                "".join(each.choices[0].delta.content for each in one.chat.completions.create(stream=True, **asked)),
                one.responses.create(model="m", input="hello").output_text,
                events.get_final_response().output_text,
                other.messages.create(max_tokens=9, **asked).content[0].text,
                more.get_final_text(),
            ]
    assert read == [text] * 6
