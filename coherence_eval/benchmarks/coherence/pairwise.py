"""Yes or No for each picture and passage, then the assignment with the best log-odds."""

import math

from coherence_eval.benchmarks.base import Call, Item, Outcome, Replies
from coherence_eval.benchmarks.coherence.arrangement import EXACT, KENDALL, SLOT, Arrangement, official_scores
from coherence_eval.benchmarks.coherence.items import Article
from coherence_eval.benchmarks.coherence.options import CoherenceOptions
from coherence_eval.benchmarks.templates import Prompt
from coherence_eval.messages import Reply, Request
from coherence_eval.problems import UsageError


class Pairwise(Arrangement):
    metrics = (EXACT, KENDALL, SLOT)

    def __init__(self, options: CoherenceOptions) -> None:
        if options.ablation or options.shuffles:
            raise UsageError("--protocol pairwise shows one picture at a time: leave out --ablation and --shuffles")
        super().__init__(options)
        self._prompt = Prompt("coherence_pairwise", options.prompt, must_use=("picture", "passage"))
        self.wording = self._prompt.wording

    def ask(self, item: Item[Article]) -> list[Call]:
        """One picture's calls run together and begin alike, so a prefix cache holds its tokens."""
        passages = item.content.passages
        return [
            Call(
                f"{candidate}@{slot}",
                Request.of(
                    *self._prompt.render({"picture": [picture]}, passage=passage, title=item.title),
                    choices=("Yes", "No"),
                    logprobs=True,
                ),
                lambda reply: log_odds(reply) is not None,
            )
            for candidate, picture in enumerate(self.board(item).candidates)
            for slot, passage in enumerate(passages)
        ]

    def read(self, item: Item[Article], replies: Replies) -> Outcome:
        from scipy.optimize import linear_sum_assignment

        board = self.board(item)
        odds = [
            [log_odds(replies.get(f"{index}@{slot}", [Reply("")])[-1]) for index in range(len(board.candidates))]
            for slot in range(len(board.answer))
        ]
        complete = all(value is not None for row in odds for value in row)
        prediction = linear_sum_assignment(odds, maximize=True)[1].tolist() if complete else None
        return self.outcome(item, board, prediction, official_scores(prediction, board.answer), {"log_odds": odds})


def log_odds(reply: Reply) -> float | None:
    """Of Yes against No. A word outside the likeliest tokens is given the least of their probabilities."""
    given = reply.logprobs or {}
    if any(map(math.isnan, given.values())):
        return None
    logprobs = {token: min(max(value, -100.0), 0.0) for token, value in given.items()}
    yes, no = (
        sum(math.exp(value) for token, value in logprobs.items() if token.strip(" \n▁Ġ").lower() == word)
        for word in ("yes", "no")
    )
    if not yes and not no:
        return None
    # With one token given, all that is known of the other word is the probability left over.
    left_over = max(1 - sum(map(math.exp, logprobs.values())), 1e-9)
    floor = min(math.exp(min(logprobs.values())), left_over)
    return math.log(yes or floor) - math.log(no or floor)
