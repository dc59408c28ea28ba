"""Benchmarks as users write them, against the public names alone."""

from pathlib import Path

from coherence_eval.plugin import Benchmark, Call, Item, Metric, Outcome, Picture, Request, last_text


class Counting(Benchmark):
    name = "counting"
    metrics = (Metric("accuracy", "Accuracy", binary=True),)

    def parse(self, row, source):
        return Item(str(row["id"]), source.picture(row["image"]), gold=row["count"])

    def ask(self, item):
        return [Call("answer", Request.of(item.content, f"Count the things of question {item.key}."))]

    def read(self, item, replies):
        return Outcome(
            last_text(replies, "answer"), {"accuracy": float(str(item.gold) in last_text(replies, "answer"))}
        )


class BoolScore(Counting):
    def read(self, item, replies):
        return Outcome(last_text(replies, "answer"), {"accuracy": str(item.gold) in last_text(replies, "answer")})


class IntKey(Counting):
    def parse(self, row, source):
        return Item(row["id"], source.picture(row["image"]), gold=row["count"])


class PictureBytes(Counting):
    def parse(self, row, source):
        data = Path(source.picture(row["image"]).path).read_bytes()
        return Item(str(row["id"]), Picture("in memory", data=data), gold=row["count"])


class Repeated(Counting):
    takes = frozenset({"samples"})

    def __init__(self, options):
        super().__init__(options)
        self.variant = f"times_{options.samples}"

    def ask(self, item):
        request = super().ask(item)[0].request
        return [Call("answer" + "!" * number, request) for number in range(self.options.samples)]
