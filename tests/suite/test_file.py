"""What a suite's file says, and what is refused before anything runs."""

import json
import random
from pathlib import Path

import pytest

from coherence_eval.problems import UsageError
from coherence_eval.suite.cells import cells_of
from coherence_eval.suite.file import read_suite
from tests.support.data import read_json
from tests.support.suites import make_logged_model, row_of, write_suite

MODEL, BENCHMARK = '[[models]]\nmodel = "api:m"\n', '[[benchmarks]]\nname = "coherence"\ndata = "data"\n'


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        (f"[defaults]\nlimt = 5\n{BENCHMARK}{MODEL}", "[defaults] has the unknown key 'limt': did you mean limit?"),
        (f"{BENCHMARK}{MODEL}{MODEL}lable = 'x'", "model 2 has the unknown key 'lable': did you mean label?"),
        (f"{MODEL}{BENCHMARK}Ablation = 'all'", "benchmark 1 has the unknown key 'Ablation': did you mean ablation?"),
        (f"{BENCHMARK}{MODEL}api_key_var = 'K'", "did you mean api_key_env?"),
        (f"{BENCHMARK}[[model]]\nmodel = 'api:m'", "did you mean models?"),
        (f"limit = 5\n{BENCHMARK}{MODEL}", "put it under [defaults]"),
        (f"{BENCHMARK}[models]\nmodel = 'api:m'", "in double brackets"),
        (MODEL, "no list of benchmarks"),
        (f"{BENCHMARK}[[models]]\nname = 'api:m'", "did you mean model?"),
        (f"{BENCHMARK}[[models]]\ntag = 'm'", 'add model = "..."'),
        (f"{MODEL}[[benchmarks]]\nname = 'coherence'", 'add data = "..."'),
        (f"{MODEL}[[benchmarks]]\nname = 'coherance'\ndata = 'data'", "did you mean coherence?"),
        (f"{MODEL}{BENCHMARK}label = 'x'", "it belongs under [[models]]"),
        (f"{MODEL}{BENCHMARK}judge = 'api:j'", "judge does not apply to coherence"),
        (f"[defaults]\nsamples = 3\n{BENCHMARK}{MODEL}", "samples applies to none of these benchmarks"),
        (f"{BENCHMARK}{MODEL}max_cost = 5", "one cap for the whole"),
        (f"{BENCHMARK}{MODEL}api_key = 'sk-SECRET'", "api_key_env"),
        (f"{BENCHMARK}{MODEL}temperature = 'warm'", "model 1 (m on coherence): temperature: "),
        (f"{BENCHMARK}{MODEL}limit = 0", "must be above 0"),
        (f"{BENCHMARK}{MODEL}label = 3", "label must be text"),
        (f"{BENCHMARK}{MODEL}[[models]]\nmodel = 'api:x'\ntag = 'M'", "its tag M is also that of model 1"),
        (f"{BENCHMARK}[[models]]\nmodel = 'gpt'", "api:NAME"),
        (f"{BENCHMARK}[[models]]\nmodel = 'vllm:runs/step-*'", "no folder matches"),
        (f"{BENCHMARK}[[models]]\nmodel = 'python:m.py:f'", "needs a tag"),
        (f"{BENCHMARK}{MODEL}label = unquoted", "line 6"),
    ],
)
def test_a_mistake_is_one_line_and_nothing_runs(cli, data, server, text, advice):
    Path("s.toml").write_text(text)
    result = cli("suite", "s.toml")
    assert (result.code, result.out, result.err.count("\n"), server.seen) == (2, "", 1, [])
    assert advice in result.err
    assert "SECRET" not in result.err
    assert not Path("results").exists()


def test_any_value_of_any_key_is_taken_or_refused_cleanly(data):
    keys = ["model", "tag", "label", "group", "api_base", "api_key_env", "config", "judge", "limit", "extra_body"]
    keys += ["ablation", "official", "reasks", "step", "batch", "judge_api_base", "against", "tracker"]
    values = [0, -1, 2.5, True, "", " ", "x", "api:m", "vllm:[", "python::", "../..", [], ["a"], [1], {"a": 1}, "\0"]
    draw, taken = random.Random(0), 0
    for _ in range(300):
        model = {"model": "api:m"} | {key: draw.choice(values) for key in draw.sample(keys, draw.randint(1, 2))}
        try:
            (cell,) = cells_of(read_suite(Path(write_suite([model], [{"name": "mmie", "data": "d"}]))), None, {})
        except UsageError:
            continue
        taken += 1
        assert cell.folder.parent == Path("results").absolute()
    assert 10 < taken < 200


def test_a_model_beats_a_benchmark_which_beats_the_defaults_and_a_flag_beats_all(suite, coherence, providers, server):
    Path("warm.toml").write_text("temperature = 0.5\ntop-p = 0.9")
    models = [{"model": "api:a"} | providers[0], {"model": "api:b", "max_tokens": 30, "limit": 3} | providers[0]]
    benchmarks = [coherence | {"max-tokens": 20}]
    assert suite(models, benchmarks, "--limit", 1, max_tokens=10, top_p=0.8, config="warm.toml").code == 0
    sent = [[seen.body[name] for name in ("model", "max_tokens", "temperature", "top_p")] for seen in server.seen]
    assert sent == [["a", 20, 0.5, 0.8], ["b", 30, 0.5, 0.8]]


def test_paths_are_relative_to_the_file(cli, data):
    make_logged_model("paper/mine")
    Path("paper/prompt.jinja").write_text("Sort: {{ article }} {{ pictures }}")
    models = [{"model": "python:mine/model.py:answer", "tag": "mine", "prompt": "prompt.jinja"}]
    write_suite(models, [{"name": "coherence", "data": "../data"}], "paper/s.toml", output_dir="out")
    assert cli("suite", "paper/s.toml").code == 0
    assert read_json("paper/out/mine/summary.json")["wording"] == "custom"


def test_a_glob_gives_each_checkpoint_a_tag_a_label_and_a_step_in_natural_order(data, coherence):
    for name in ("a/checkpoint-1000", "a/checkpoint-900", "b/checkpoint-900", "a/checkpoint-final"):
        Path("[runs]", name).mkdir(parents=True)
    Path("[runs]/a/checkpoint-5.log").touch()
    models = [{"model": "vllm:a/checkpoint-*", "tag": "one", "label": "One"}, {"model": "transformers:*/*-900/"}]
    cells = cells_of(read_suite(Path(write_suite(models, [coherence], "[runs]/s.toml"))), None, {})
    assert [(cell.member.tag, cell.member.listing.label, cell.options.tracking.step) for cell in cells] == [
        ("one-checkpoint-900", "One checkpoint-900", 900),
        ("one-checkpoint-1000", "One checkpoint-1000", 1000),
        ("one-checkpoint-final", "One checkpoint-final", None),
        ("a-checkpoint-900", "", 900),
        ("b-checkpoint-900", "", 900),
    ]
    assert cells[0].member.spec == f"vllm:{Path('[runs]/a/checkpoint-900').absolute()}"


def test_an_inherited_option_is_left_out_where_it_has_no_use(suite, coherence, sibling, providers, server):
    benchmarks = [coherence, sibling("alignmmbench")]
    result = suite([{"model": "api:m", "ablation": "all"} | providers[0]], benchmarks, judge="api:judge")
    assert (result.code, len(server.seen)) == (0, 3 * 3 + 2 + 2)


def test_entries_that_would_overwrite_each_other_are_refused(suite, coherence):
    benchmarks = [coherence, coherence | {"ablation": "all", "limit": 1}, coherence | {"shuffles": 2}]
    result = suite([{"model": "baseline:random"}], benchmarks)
    assert row_of(result.out, "baseline-random")[:3] == ["complete", "failed", "complete"]
    assert "on coherence ablation=all limit=1: error: it would share its results with coherence" in result.out
    assert read_json("results/baseline-random/summary.json")["total"] == 3


def test_labels_and_groups_reach_the_tables_and_can_change_for_free(suite, cli, providers, server):
    for label in ("Old", "Mine & yours"):
        suite([{"model": "api:m", "label": label, "group": "Open"} | providers[0]])
    row = json.loads(cli("stats", "results", "--format", "json").out)[-1]
    assert (row["model"], row["label"], row["model_group"], len(server.seen)) == ("m", "Mine & yours", "Open", 3)
