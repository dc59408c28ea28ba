"""From the choices in an item's replies to its scores."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from math import prod
from statistics import fmean

from coherence_eval.benchmarks.base import CONSISTENCY, EVERY_ORDER, POSITION_BIAS, Metric
from coherence_eval.benchmarks.multiple_choice import open_answers
from coherence_eval.benchmarks.question import Question

ACCURACY = Metric("accuracy", "Accuracy", binary=True)
LENIENT = Metric("lenient_accuracy", "Lenient", binary=True, headline=False, beside=True)
GUESS_CREDIT = Metric("guess_credit", "Guess credit", headline=False, beside=True, lower_is_better=None)
ROW_ACCURACY = Metric("row_accuracy", "Per row", headline=False, beside=True)
JUDGED = replace(ACCURACY, label="Accuracy (model-labelled)")
WITHOUT_JUDGE = replace(LENIENT, name="official_accuracy", label="Without the judge")
OF_ROTATIONS = (EVERY_ORDER, CONSISTENCY, POSITION_BIAS)

Choices = Sequence[str | None]
"""For each question that was asked a letter, or an open answer's text, or None where nothing could be read."""


def rights(asked: Sequence[Question], choices: Choices) -> list[float]:
    return [
        float(choice is not None and _is_right(question, choice))
        for question, choice in zip(asked, choices, strict=True)
    ]


def rights_with_guesses(asked: Sequence[Question], choices: Choices) -> list[float]:
    """What to expect if an option were drawn at random for each reply that could not be read."""
    return [
        len(question.options.keys() & question.answers) / len(question.options)
        if choice is None and question.options
        else right
        for question, choice, right in zip(asked, choices, rights(asked, choices), strict=True)
    ]


def combined(values: Sequence[float], *, are_rotations: bool) -> float:
    """Our own rotations are averaged. A circular set counts only if all its rows are right."""
    return fmean(values) if are_rotations else prod(values)


def rotation_scores(rotations: Sequence[Question], choices: Choices) -> dict[str, float]:
    """Does the model choose an option, or a position? The first of `rotations` is the question as written."""
    scores = {EVERY_ORDER.name: min(rights(rotations, choices))}
    read = [(steps, choice) for steps, choice in enumerate(choices) if choice and choice in rotations[steps].options]
    picks = [rotations[0].origins(steps)[choice] for steps, choice in read]
    if len(picks) > 1:
        scores[CONSISTENCY.name] = fmean(one == other for one, other in combinations(picks, 2))
    if read and rotations[0].answers:
        first = next(iter(rotations[0].options))
        scores[POSITION_BIAS.name] = fmean(
            (choice == first) - (first in rotations[steps].answers) for steps, choice in read
        )
    return scores


def _is_right(question: Question, choice: str) -> bool:
    return choice in question.answers if question.options else open_answers.is_right(choice, question.answers)
