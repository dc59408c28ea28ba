"""Fixes that changed requests. A stored run keeps the rule that it began with, so that it is never charged again."""

OLD, LATEST = 1, 2

DISTRACTORS, PICTURE_BYTES, JUDGE_PICTURES = "distractors", "picture_bytes", "judge_pictures"
THINKING, THINKING_REASKS, PICTURE_PLACES = "thinking", "thinking_reasks", "picture_places"
TASK_SENTENCE = "task_sentence"

ALWAYS_RECORDED: dict[str, tuple[str, str]] = {}
"""A manifest of this benchmark and phase that does not name the rule is older than it, and so is on the old one."""

OLD_RULES = {
    DISTRACTORS: "its distractors are not those of new runs, unless those are given --rules-from with its results",
    PICTURE_BYTES: "pictures that its benchmark gives as bytes skip the image policy",
    JUDGE_PICTURES: "its judge is sent the pictures' paths; under another --judge-tag it gets the pictures",
    PICTURE_PLACES: "its chat template moves the pictures away from their labels, so its scores are wrong; under "
    "another --tag (or --judge-tag) they stay in place",
    THINKING: "its judge or illustrator is shown some of the model's thinking, but not under another --judge-tag "
    "(or, where pictures are drawn, --illustrator-tag)",
    THINKING_REASKS: "replies whose only answer is a draft now count as unreadable, but are not asked for again",
}
