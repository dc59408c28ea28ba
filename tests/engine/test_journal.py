import tempfile
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from coherence_eval.benchmarks.base import Outcome
from coherence_eval.messages import Reply
from coherence_eval.store.journal import Journal
from coherence_eval.store.records import attempt_of, build_record
from coherence_eval.store.reply_log import replies_path
from coherence_eval.upstream.published_harness import PublishedHarness
from tests.support.data import read_lines

steps = st.tuples(
    st.sampled_from(["reply", "reply", "record", "retire", "compact", "kill", "tear", "kill in compaction"]),
    st.sampled_from("ab"),
    st.sampled_from(["as it was", "as corrected"]),
    st.text(st.sampled_from('x\n\u2028\0\ud800é\\"'), max_size=4),
)


def to(request, attempts):
    return [attempt for attempt in attempts if attempt["request_hash"] == request]


@given(st.lists(steps, max_size=25))
def test_no_sequence_of_writes_and_kills_loses_repeats_or_reorders_a_reply(history):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "results.jsonl")
        journal, paid = Journal(path, PublishedHarness()), {"a": [], "b": []}
        journal.begin()
        for step, key, request, text in history:
            if step == "reply":
                attempt = attempt_of("answer", request, Reply(text, input_tokens=1), seed=len(paid[key]))
                journal.add_attempt(key, attempt)
                paid[key].append(attempt)
            elif step == "record":
                journal.add_record(build_record(key, request, "ok", Outcome(), {}, to(request, paid[key]), None))
            elif step == "retire":
                if key in journal.stored:
                    journal.retire(key)
            elif step == "compact":
                journal.compact()
                assert len(read_lines(path)) == len(journal.stored)
            else:
                if step == "kill in compaction" and replies_path(path).exists():
                    replies = replies_path(path).read_bytes()
                    journal.compact()
                    replies_path(path).write_bytes(replies)
                journal.__exit__()
                for file in (path, replies_path(path)) if step == "tear" else ():
                    with file.open("ab") as torn:
                        torn.write(b'{"key": "a", "sta')
                journal = Journal(path, PublishedHarness())
                journal.begin()
            assert journal.usage.replies == len(paid["a"]) + len(paid["b"])
            assert all(to(request, journal.recall(key)[1]) == to(request, paid[key]) for key in paid)
        journal.__exit__()
