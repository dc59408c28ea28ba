"""A suite through batches."""

from tests.support.batches.server import BatchServer
from tests.support.server import completion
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


def test_two_providers_batches_share_the_cap(cli, server, data):
    """A live reply costs 2, and one in a batch 1."""
    with BatchServer() as other:
        server.respond = other.respond = lambda seen: completion("[0, 1, 2]", usage=(100, 10))
        models = [{"model": "api:a"}, {"model": "api:b", "api_base": other.url}]
        priced = {"input_price": 0, "output_price": 200_000, "max_tokens": 10}
        assert cli("suite", write_suite(models, COHERENCE, batch=True, max_cost=13.5, **priced)).code == 1
        other.shutdown()
    assert 10 <= len(server.billed) + len(other.billed) + 2 <= 14
