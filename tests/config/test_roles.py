"""The judge's own configuration, which defaults to the model's."""

from dataclasses import replace

import pytest

from coherence_eval.engine import phase
from tests.support.siblings import make_sibling, studio, to


@pytest.fixture
def judged(cli, server, other_server, tmp_path):
    server.respond = other_server.respond = studio("mmie")
    data = make_sibling("mmie", tmp_path / "d", 1)
    return lambda *flags: cli("run", data, "--benchmark", "mmie", "--model", "api:m", "--judge", "api:judge", *flags)


@pytest.mark.parametrize("mode", ["file_url", "local_path"])
def test_a_judge_at_another_address_is_sent_pictures_and_not_paths(judged, server, other_server, mode):
    def sends_pictures(seen):
        return seen.urls[0].startswith("data:")

    elsewhere = ("--judge-api-base", other_server.url)
    assert judged("--image-url-mode", mode, *elsewhere).code == 0
    judged("--image-url-mode", mode, "--judge-tag", "beside")
    judged("--image-url-mode", mode, *elsewhere, "--judge-image-url-mode", mode, "--judge-tag", "same-disk")
    assert list(map(sends_pictures, to(other_server, "judge"))) == [True, False]
    assert list(map(sends_pictures, server.seen)) == [False, False]


def test_the_judges_engine_flags_default_to_the_models(judged, monkeypatch):
    opened, open_runner = [], phase.open_runner
    monkeypatch.setattr(phase, "open_runner", lambda model, most: opened.append(model) or open_runner(model, most))
    shared = ("--tensor-parallel-size", 2, "--max-model-len", 4096, "--engine-options", '{"a": 1}', "--concurrency", 3)
    own = ("--judge-max-model-len", 32768, "--judge-engine-options", "{}", "--judge-concurrency", 5)
    assert judged(*shared, *own).code == 0
    model, judge = opened
    assert (model.engine.max_model_len, model.engine.tensor_parallel_size) == (4096, 2)
    assert judge.engine == replace(model.engine, max_model_len=32768, engine_options={})
    assert (model.transport.concurrency, judge.transport.concurrency) == (3, 5)
