"""A suite through batches."""

import threading

from coherence_eval.store.batch_ledger import BatchLedger
from tests.support.batches.server import BatchServer
from tests.support.server import completion
from tests.support.siblings import make_sibling, studio
from tests.support.suites import write_suite

COHERENCE = [{"name": "coherence", "data": "data"}]


def test_every_models_batch_is_sent_before_any_is_waited_for(cli, server, oracle):
    def end_once_both_are_there(operation):
        if len(server.batches) == 2:
            server.finish()

    server.polls_until_done, server.fault = None, end_once_both_are_there
    models = [{"model": "api:a"}, {"model": "api:b"}, {"model": "baseline:random"}]
    result = cli("suite", write_suite(models, COHERENCE, batch=True))
    assert (result.code, len(server.batches), len(server.billed)) == (0, 2, 18)


def test_without_waiting_a_second_command_collects(cli, server, oracle):
    server.polls_until_done = None
    suite = write_suite([{"model": "api:a"}, {"model": "api:b"}], COHERENCE, batch=True, no_wait=True)
    first = cli("suite", suite)
    assert (first.code, "8 calls still at the provider" in first.out) == (1, True)
    server.finish()
    assert (cli("suite", suite).code, len(server.billed)) == (0, 18)


def share_a_cap(cli, server, other, before_second_reply=lambda: None):
    """Nine items at each provider. A live reply costs 2, and one in a batch 1. Returns the exit code and the cost."""
    reply = completion("[0, 1, 2]", usage=(100, 10))
    server.respond, other.respond = lambda seen: reply, lambda seen: (before_second_reply(), reply)[1]
    models = [{"model": "api:a"}, {"model": "api:b", "api_base": other.url}]
    priced = {"input_price": 0, "output_price": 200_000, "max_tokens": 10}
    code = cli("suite", write_suite(models, COHERENCE, batch=True, max_cost=13.5, **priced)).code
    other.shutdown()
    return code, len(server.billed) + len(other.billed) + 2


def test_two_providers_batches_share_the_cap(cli, server, data):
    with BatchServer() as other:
        code, cost = share_a_cap(cli, server, other)
    assert (code, 10 <= cost <= 14) == (1, True)


def test_a_batch_that_is_being_collected_still_counts_against_the_cap(cli, server, data, monkeypatch):
    """The second provider packs its batch just as the first one's reservation ends."""
    closed, submitted, close = threading.Event(), threading.Event(), BatchLedger.close

    def close_on_a_slow_disk(*arguments):
        close(*arguments)
        if not closed.is_set():
            closed.set()
            submitted.wait(0.5)

    monkeypatch.setattr(BatchLedger, "close", close_on_a_slow_disk)
    with BatchServer() as other:
        other.fault = lambda operation: submitted.set() if other.batches else None
        assert share_a_cap(cli, server, other, lambda: closed.wait(20)) == (1, 13)


def test_every_judges_batch_is_sent_before_any_is_waited_for(cli, server, tmp_path):
    def end_in_pairs(operation):
        if sum(not batch.ended for batch in server.batches.values()) == 2:
            server.finish()

    server.polls_until_done, server.fault, server.respond = None, end_in_pairs, studio("alignmmbench")
    benchmark = {"name": "alignmmbench", "data": make_sibling("alignmmbench", tmp_path / "d", 3), "judge": "api:judge"}
    result = cli("suite", write_suite([{"model": "api:a"}, {"model": "api:b"}], [benchmark], batch=True))
    assert (result.code, len(server.batches)) == (0, 4)


def test_a_live_run_that_a_batch_held_up_goes_on_once_that_is_collected(cli, server, data):
    """The batch reserves 8, and costs 0.8. The live replies cost 4.5 in all."""
    server.respond, server.polls_until_done = lambda seen: completion("[0, 1, 2]", usage=(100, 10)), 3
    models = [{"model": "api:a", "batch": True, "output_price": 20_000}, {"model": "api:b", "output_price": 50_000}]
    result = cli("suite", write_suite(models, COHERENCE, max_cost=10, input_price=0, max_tokens=100))
    assert (result.code, "reserved for batches" in result.err, len(server.billed)) == (0, True, 18)
