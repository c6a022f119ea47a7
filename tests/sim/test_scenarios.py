"""Users' scenarios, through the command."""

import json
import socket
import textwrap

import pytest
from typer.testing import CliRunner

from actors.refusals import Refusal
from gateway.cli import load_commands
from gateway.cli.options import app
from sim.scenario.model import ready_scenarios

CONFIG = """
[endpoints.orders]
auth = { kind = "bearer", secret = "DOOR_TOKEN" }
queue_limit = 20
[connections.erp]
url = "https://erp.example/api?v=2"
auth = { kind = "oauth2", token_url = "https://login.example/token", client_id = "me", secret = "ERP_SECRET" }
[scripts.job]
max_concurrency = 2
triggers = [{ kind = "webhook", endpoint = "orders" }]
"""
JOB = """\
from pathlib import Path
from fairlane import dataset, http, step

@step
def render_pdf(path):
    Path(path).touch()
    return "real"

def main(event):
    http.get("erp", "/prices", params={"order": event.data["id"]})
    number = http.post("erp", "/invoices", json=event.data).json().get("number")
    dataset("totals").add("orders")
    assert render_pdf(event.data["path"]) == event.data["pdf"], "another pdf"
    return number
"""
HEAD = 'projects = ["shop"]\nduration = "2h"\n'


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Plays a scenario's text, and returns the exit status and what was printed."""
    load_commands("sim")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("it used the network"))
    (tmp_path / "shop").mkdir()
    for name, text in {"fairlane.toml": CONFIG, "job.py": JOB, "unused.py": "def main(event): ..."}.items():
        (tmp_path / "shop" / name).write_text(text)

    def invoke(text, *arguments):
        if text is not None:
            (tmp_path / "scenario.toml").write_text(textwrap.dedent(text))
            arguments = "scenario.toml", *arguments
        result = CliRunner().invoke(app, ["sim", *arguments], catch_exceptions=False)
        return result.exit_code, json.loads(result.stdout) if "--json" in arguments else result.stdout

    return invoke


@pytest.fixture
def orders(tmp_path):
    def traffic(count=10, over="30s", pdf="pdf"):
        body = f'{{ id = "order-{{n}}", pdf = "{pdf}", path = "{tmp_path / "touched"}" }}'
        times = f'at = "10m"\ncount = {count}\nover = "{over}"'
        return f'{HEAD}[[traffic]]\nendpoint = "orders"\n{times}\nbody = {body}\n'

    return traffic


STAND_IN = '[steps.render_pdf]\nlatency = "1s"\nreturns = "pdf"\n'


@pytest.mark.parametrize("name", ready_scenarios())
def test_a_ready_scenario_meets_its_expectations(run, name):
    status, summary = run(None, name, "--json")
    assert (status, summary["violations"]) == (0, [])


def test_senders_outlast_a_crash_and_nothing_real_is_touched(run, orders, tmp_path):
    crash = (
        '[[faults]]\nkind = "crash"\nat = "10m2s"\nlasts = "20s"\n[expect]\nrefused = 0\nwait_p99 = "5m"\n'
    )
    status, summary = run(orders() + STAND_IN + crash, "--json", "--seed", "5")
    assert status == 0
    assert [summary[key] for key in ("seed", "ok", "accepted", "refused", "succeeded")] == [
        5,
        True,
        10,
        0,
        10,
    ]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["scenario.toml", "shop"]


@pytest.mark.parametrize(("steps", "really"), [("", False), ("[steps.render_pdf]\nrun = true\n", True)])
def test_a_step_really_runs_only_when_told_to(run, orders, tmp_path, steps, really):
    _, summary = run(orders(1, pdf="real") + steps, "--json")
    assert ((tmp_path / "touched").exists(), summary["succeeded"]) == (really, really)


def test_a_missed_expectation_fails_the_command(run, orders):
    status, printed = run(orders(30, "0s") + STAND_IN + '[expect]\nrefused = 0\nwait_max = "1s"\n')
    assert status == 1
    assert "LANE_FULL" in printed and ", not 0" in printed and "not at most 1s" in printed


def test_the_seed_decides_which_requests_fail(run, orders):
    flaky = orders() + STAND_IN + "[connections.erp]\nfailure_rate = 0.3\n"
    first, again, other = (run(flaky, "--json", "--seed", seed)[1] for seed in "112")
    assert first == again and first["trace"] != other["trace"]
    assert 0 < first["failed"] < 10 and "answered 503" in next(iter(first["errors"]))


def test_crashing_everywhere_lists_the_calls_that_would_be_unknown(run, orders):
    status, summary = run(orders(2) + STAND_IN, "--crash-everywhere", "--json")
    assert (status, summary["scripts_not_run"]) == (0, ["default/prod unused"])
    assert [
        (each["site"], each["call"], each["outcome"], each["run_state"]) for each in summary["crashes"]
    ] == [
        ("job.py, line 10", "GET erp", "continues", None),
        ("job.py, line 11", "POST erp", "OutcomeUnknown", "failed"),
        ("job.py, line 12", "dataset add", "continues", None),
        ("job.py, line 13", "step render_pdf", "OutcomeUnknown", "failed"),
    ]
    assert "idempotency_header" in run(orders(1) + STAND_IN, "--crash-everywhere")[1]


def test_the_report_stands_alone_and_escapes_what_scripts_say(run, orders, tmp_path):
    (tmp_path / "shop/job.py").write_text("def main(event):\n    raise ValueError('<script src=x>')\n")
    run(orders() + '[[faults]]\nkind = "slow_disk"\nat = "10m"\n', "--report", "page.html")
    page = (tmp_path / "page.html").read_text()
    assert page.count("<svg") == 4 and "slow disk" in page and "&lt;script src=x&gt;" in page
    assert not any(text in page for text in ("<script", "<link", "<img", "url(", "://"))


def test_a_steady_flow_of_quick_runs_is_not_taken_for_a_wait(run, orders, tmp_path):
    (tmp_path / "shop/fairlane.toml").write_text(CONFIG.replace("= 20", "= 999").replace("= 2\n", "= 99\n"))
    (tmp_path / "shop/job.py").write_text("def main(event): ...")
    timing = '[timing]\nlaunch = "0s"\ncommit = "5ms"\n'
    status, summary = run(orders(600, "2s") + timing, "--json")
    assert (status, summary["succeeded"]) == (0, 600)


def test_a_scenario_without_traffic_has_a_report_too(run, tmp_path):
    assert run(HEAD, "--report", "page.html")[0] == 0
    assert "Every rule held" in (tmp_path / "page.html").read_text()


def test_a_run_left_at_a_checkpoint_is_unfinished_but_breaks_no_rule(run, orders, tmp_path):
    (tmp_path / "shop/job.py").write_text(
        "import fairlane\ndef main(event):\n    fairlane.checkpoint('ok')\n"
    )
    approve = '[[traffic]]\nkind = "steer"\naction = "continue"\nat = "1h"\ncount = 3\nover = "1m"\n'
    status, summary = run(orders() + approve, "--json")
    assert (status, summary["succeeded"], summary["unfinished"]) == (0, 3, 7)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('projects = ["shop"]', "duration is missing"),
        ('duration = "1h"', "projects: name at least one folder"),
        ('projects = ["nowhere"]\nduration = "1h"', r"projects\[1\]: .*has no fairlane.toml"),
        ('projects = ["shop", "shop/."]\nduration = "1h"', "two of them are default/prod"),
        ('projects = ["shop"]\nduration = "soon"', "duration: 'soon' is not a duration"),
        (HEAD + "slot = 3", "slot: unknown key; did you mean slots"),
        (HEAD + "slots = 0", "slots: must be a whole number from 1 up"),
        (HEAD + "slots = =\n", "line 3"),
        (HEAD + '[traffic]\nendpoint = "orders"', r"write its header as \[\[traffic\]\]"),
        (HEAD + '[[traffic]]\nendpoint = "order"', r"traffic\[1\].endpoint: .*did you mean orders"),
        (HEAD + '[[traffic]]\nendpoint = "orders"\ntenant = "x"', r"traffic\[1\].tenant: no project has"),
        (HEAD + '[[traffic]]\nendpoint = "orders"\ncount = -1', r"traffic\[1\].count: must be"),
        (HEAD + '[[traffic]]\nendpoint = "orders"\nbody = nan', r"traffic\[1\].body: "),
        (HEAD + '[[traffic]]\nscript = "jobs"', r"traffic\[1\].script: .*did you mean job"),
        (HEAD + '[[faults]]\nkind = "crush"', r"faults\[1\].kind: .*did you mean crash"),
        (HEAD + '[[faults]]\nkind = "crash"\nat = "3h"', r"faults\[1\].at: .*beyond the duration of 2h"),
        (HEAD + '[[faults]]\nkind = "outage"\nconnection = "crm"', r"faults\[1\].connection: no project"),
        (HEAD + "[connections.erpp]", "connections.erpp: .*did you mean erp"),
        (
            HEAD + "[connections.erp]\nfailure_rate = 2",
            "connections.erp.failure_rate: must be a number from 0",
        ),
        (HEAD + "[steps.render]", "steps.render: .*did you mean render_pdf"),
        (HEAD + "[settings]\ngrase = 1", "settings.grase: .*did you mean grace"),
        (HEAD + "[expect]\nrefuse = 0", "expect.refuse: .*did you mean refused"),
        (HEAD + "[expect]\nwait_p99 = true", "expect.wait_p99: .*not a duration"),
    ],
)
def test_a_wrong_scenario_names_the_key_and_the_cause(run, text, message):
    with pytest.raises(Refusal, match=f"^scenario.toml: .*{message}"):
        run(text)


def test_a_script_that_cannot_be_loaded_is_refused(run, tmp_path):
    (tmp_path / "shop/job.py").write_text("import no_such_package\ndef main(event): ...\n")
    with pytest.raises(Refusal, match=r"job\.py cannot be loaded: ModuleNotFoundError"):
        run(HEAD)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "full-lane"),
        (["full-lanes"], "did you mean full-lane"),
        (["--seeds", "9..1"], "a first and a last seed"),
        (["full-lane", "--seeds", "1..2"], "takes no scenario"),
        (["full-lane", "--report", "no/page.html"], "there is no folder no"),
    ],
)
def test_wrong_arguments_are_refused(run, arguments, message):
    with pytest.raises(Refusal, match=message):
        run(None, *arguments)


def test_seeds_give_the_same_over_several_processes(run):
    alone, together = (run(None, "--seeds", "1..10", "--jobs", jobs, "--json") for jobs in "12")
    assert alone == together and alone[1]["seeds"] == 10 and alone[1]["succeeded"] > 0
