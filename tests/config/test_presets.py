"""Config files, seen through the requests that they cause."""

import re
import shutil
from pathlib import Path

import pytest
from PIL import Image

from tests.support.clones import make_clone
from tests.support.data import ROOT, make_dataset, read_json
from tests.support.server import completion
from tests.support.siblings import make_sibling, studio, to
from tests.support.suites import row_of

CONFIGS = ROOT / "configs"


def test_every_preset_has_a_test_here():
    source = Path(__file__).read_text()
    assert [path.name for path in CONFIGS.glob("*.toml") if f'"{path.name}"' not in source] == []


@pytest.mark.parametrize(
    ("preset", "fields"),
    [
        ("paper-api.toml", {"temperature": 0.6, "max_tokens": 6000}),
        ("paper-vllm.toml", {"temperature": 0.6, "max_tokens": 12000, "top_p": 1.0}),
    ],
)
def test_the_papers_presets_send_its_sampling_and_pixels_and_ask_ten_more_times(run, server, data, preset, fields):
    for path in (data / "images").rglob("*.png"):
        Image.new("RGBA", (8, 8), (0, 0, 0, 0)).save(path)
    server.respond = lambda seen: "no list"
    assert run("--config", CONFIGS / preset, "--limit", 1).code == 0
    assert [{name: seen.body[name] for name in fields} for seen in server.seen] == [fields] * 11
    assert server.seen[0].pictures[0].getpixel((0, 0)) == (0, 0, 0)


def test_the_judges_preset_names_the_judge_and_asks_twice_more(cli, server, tmp_path):
    server.respond = studio("mmie")
    data = make_sibling("mmie", tmp_path / "d", 1)
    cli("run", data, "--benchmark", "mmie", "--model", "api:m", "--config", CONFIGS / "judge.toml")
    assert [seen.body["max_tokens"] for seen in to(server, "Qwen/Qwen3-VL-32B-Instruct")] == [2048] * 3


def test_the_prices_preset_counts_the_cost_and_stops_at_its_cap(run, server):
    server.respond = lambda seen: completion("[0, 1, 2]", usage=(20_000_000, 1_000_000))
    assert (run("--config", CONFIGS / "prices.toml").code, len(server.seen)) == (1, 2)
    assert read_json("results/m/summary.json")["cost"] == 48


def test_a_flag_beats_the_environment_which_beats_a_config_file(cli, data, server, oracle):
    preset = (
        'model = "api:m"\napi_base = "not an address"\nmax-tokens = 5\ntemperature = 1\n[extra_body]\na = {b = false}\n'
    )
    Path("c.toml").write_text(preset)
    assert cli("run", data, "--config", CONFIGS / "paper-api.toml", "--config=c.toml", "--max-tokens", 7).code == 0
    assert server.seen[0].body.items() >= {"max_tokens": 7, "temperature": 1, "a": {"b": False}}.items()
    Path("c.toml").write_text("temprature = 1")
    assert "unknown option 'temprature'" in cli("run", data, "--config", "c.toml").err


def test_a_run_says_which_address_it_uses_and_where_that_came_from(run, server, other_server, monkeypatch):
    Path("c.toml").write_text(f'api_base = "{other_server.url}"')
    assert f"at {server.url} (from API_BASE, which overrides api_base in c.toml)" in run("--config", "c.toml").err
    assert f"at {other_server.url} (from --api-base)" in run("--api-base", other_server.url).err
    monkeypatch.delenv("API_BASE")
    assert f"at {other_server.url} (from api_base in c.toml)" in run("--config", "c.toml").err
    assert "secret" not in run("--api-base", server.url.replace("//", "//me:secret@") + "?key=secret").err


def test_the_papers_suite_needs_only_the_data_the_clone_the_keys_and_vllm(cli, tmp_path):
    shutil.copytree(CONFIGS, "checkout/configs")
    make_dataset(tmp_path / "checkout/datasets")
    make_clone("coherence", tmp_path / "COHERENCE")
    out = cli("suite", Path("checkout/configs", "coherence-paper.toml"), "--dry-run").out
    assert row_of(out, "All")[0] == str(19 * 3)
    errors = [line.partition(": error: ")[2] for line in out.splitlines() if ": error: " in line]
    assert [error for error in errors if not re.search("_API_KEY|vllm is not installed", error)] == []
    assert "ARK_API_KEY is not set" in out
