"""The README's alert and bot, run as they are written against the demo, with a loopback URL for the chat's."""

import re
import sys
from pathlib import Path

import pytest
from processes import Processes, get_json
from receiver import Receiver
from server import Server, binary, environment

README = (Path(__file__).resolve().parents[2] / "README.md").read_text()
SECTION = README.split("\n## An alert, and a bot\n")[1].split("\n## ")[0]


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```$", SECTION, re.DOTALL | re.MULTILINE)


def shell_line(containing):
    (line,) = [line for block in blocks("sh") for line in block.splitlines() if containing in line]
    return line


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """A faster chain than the default, so that a rare kind of transfer comes soon."""
    with Processes(tmp_path_factory.mktemp("demo")) as processes:
        yield Server(processes, ["--demo", "--speed", "300"]).start()


@pytest.fixture
def shell(demo, processes, tmp_path):
    """Starts a line of the README, with `rimba` on PATH and pointed at the demo."""
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/rimba").symlink_to(binary())

    def start(name, line, **variables):
        line = line.replace("127.0.0.1:8080", demo.http)
        assert set(re.findall(r"://([^/]*)", line)) <= {demo.http}, "a test may reach only its own servers"
        variables = environment(RIMBA_SERVER=demo.url, **variables)
        variables["PATH"] = f"{tmp_path / 'bin'}:{variables['PATH']}"
        processes.start(name, ["sh", "-uc", f"exec {line}"], variables)

    return start


def test_one_line_alert_posts_to_the_chat(demo, shell, processes):
    with Receiver() as chat:
        shell("alert", shell_line("--format slack"), RIMBA_WEBHOOK_URL=chat.url)
        text = processes.until("an alert", lambda: chat.posts)[0].json["text"]
    assert re.search(r"[\d,.]+ (SUI|USDC)", text)
    assert re.search(r"\d%", text)


def test_ten_line_bot_prints_calls_and_saves_its_place(demo, processes, tmp_path):
    (bot,) = blocks("python")
    assert len(bot.splitlines()) <= 10
    processes.start("bot", [sys.executable, "-u", "-c", bot], environment(RIMBA_SERVER=demo.url))
    for pattern in [r"^0x[0-9a-f]{64} sent [\d.]+ (SUI|USDC): \d+% ", r"^0x[0-9a-f]{64} ROUND_STATE_(YES|NO)$"]:
        processes.until(pattern, lambda pattern=pattern: re.search(pattern, processes.log("bot"), re.MULTILINE))
    assert re.fullmatch(r"\d+-[0-9a-f]+", (tmp_path / "bot/bot.cursor").read_text())


def test_command_and_url_give_large_payments_into_an_exchange(demo, shell, processes):
    shell("command", shell_line("--payee-kind"))
    shell("url", shell_line("payee_kind="))

    def call_that_both_show():
        for round_id in re.findall(r'"roundId":"(\w+)"', processes.log("url")):
            if round_id in processes.log("command"):
                return get_json(f"http://{demo.http}/v1/round?round_id={round_id}")["round"]["call"]
        return None

    call = processes.until("a call that both show", call_that_both_show)
    assert call["transfer"]["usdValue"] >= 10_000
    assert "exchange" in [payee.get("kind") for payee in call["transfer"]["payees"]]
    assert not call.get("routine")
