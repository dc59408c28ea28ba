"""Fixes that changed requests. A stored run keeps the rule that it began with, so that it is never charged again."""

OLD, LATEST = 1, 2

DISTRACTORS, PICTURE_BYTES, JUDGE_PICTURES = "distractors", "picture_bytes", "judge_pictures"
THINKING, THINKING_REASKS, PICTURE_PLACES = "thinking", "thinking_reasks", "picture_places"
TASK_SENTENCE, CANDIDATE_LIMIT = "task_sentence", "candidate_limit"
ILLUSTRATOR_INPUTS = "illustrator_inputs"

ALWAYS_RECORDED: dict[str, tuple[str, str]] = {
    TASK_SENTENCE: ("mmie", "answer"),
    ILLUSTRATOR_INPUTS: ("interleavedbench", "illustrate"),
}
"""A manifest of this benchmark and phase that does not name the rule is older than it, and so is on the old one."""

OLD_RULES = {
    ILLUSTRATOR_INPUTS: "its illustrator is not given the pictures that an item edits or composes; use another "
    "--illustrator-tag to send them",
    DISTRACTORS: "its distractors differ from those of new runs; to give a new run the same ones, pass these results "
    "to --rules-from",
    PICTURE_BYTES: "pictures that its benchmark gives as bytes skip the image policy",
    JUDGE_PICTURES: "its judge is sent the pictures' paths; use another --judge-tag to send the pictures",
    PICTURE_PLACES: "its chat template moves the pictures away from their labels, so its scores are wrong; use "
    "another --tag (or --judge-tag) to keep them in place",
    TASK_SENTENCE: "its prompt does not tell the model the task of each category; use another --tag to include it",
    CANDIDATE_LIMIT: "its judge saw only some of the pictures of misses that exceed --max_candidate_images; an "
    "analysis in another folder skips those misses",
    THINKING: "its judge or illustrator is shown some of the model's thinking; use another --judge-tag "
    "(or, where pictures are drawn, --illustrator-tag) to hide it",
    THINKING_REASKS: "replies whose only answer is a draft now count as unreadable, but are not asked for again",
}
