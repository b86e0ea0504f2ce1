import pytest
from api_server import ApiServer
from demo import Demo
from processes import Processes, get_json


@pytest.fixture(scope="module")
def api_server(tmp_path_factory):
    with Processes(tmp_path_factory.mktemp("kubernetes")) as processes:
        yield ApiServer(processes)


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    with Processes(tmp_path_factory.mktemp("demo")) as processes:
        yield Demo(processes)


@pytest.fixture(scope="session")
def graded_round(demo):
    def graded():
        for state in ["ROUND_STATE_YES", "ROUND_STATE_NO"]:
            url = demo.of("scorer")[0].url(f"/v1/rounds?state={state}")
            for found in get_json(url).get("rounds", []):
                return found
        return None

    return demo.processes.until("a graded round", graded)
