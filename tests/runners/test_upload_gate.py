import asyncio

import pytest

from coherence_eval.runners.upload_gate import UploadGate


@pytest.mark.parametrize(("size", "at_once"), [(10**5, 32), (8 * 2**20, 8), (10**9, 4)])
def test_fewer_large_requests_upload_at_once_and_all_get_their_turn(size, at_once):
    async def main():
        gate, sent, started = UploadGate(), asyncio.Event(), []

        async def upload():
            await gate.acquire()
            started.append(1)
            await asyncio.sleep(0)
            gate.measured(size)
            await sent.wait()
            gate.release()

        uploads = asyncio.gather(*(upload() for _ in range(50)))
        for _ in range(200):
            await asyncio.sleep(0)
        before = len(started)
        sent.set()
        await uploads
        return before, len(started)

    assert asyncio.run(main()) == (at_once, 50)
