"""An open item."""

import base64
import io
import shutil
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from PIL import Image

from coherence_eval.analysis.report.task import tasks_of
from coherence_eval.upstream.results import load_runs
from tests.analysis.test_errors import verdict
from tests.support.browser import choose, expect, listed, pick, readings, sources
from tests.support.data import item_of, looks, make_dataset, read_lines, write_lines
from tests.support.quizzes import choice_row, picking, write_table
from tests.support.scripted_runs import answers_in, store_run, swapped
from tests.support.server import completion
from tests.support.siblings import make_sibling, studio


def opened(address):
    if address.startswith("data:"):
        return Image.open(io.BytesIO(base64.b64decode(address.partition(",")[2])))
    return Image.open(unquote(urlsplit(address).path))


def is_same(address, picture):
    return abs(looks(opened(address)) - looks(picture)).mean() < 8


def test_verdicts_name_their_judge_and_stay_with_the_task_and_reply_that_they_are_on(cli, server, data, open_report):
    for tag in ("m", "n"):
        cli("run", data, "--model", "baseline:identity", "--tag", tag)
    cli("run", data, "--model", "baseline:identity", "--tag", "m", "--ablation", "text_only")
    server.respond = lambda seen: verdict()
    cli("errors", "results/m", "--judge", "api:first")
    cli("errors", "results/n", "--judge", "api:second")
    Path("results/n").rename("results/renamed")
    page = open_report()
    for model, judge in (("m", "first"), ("renamed", "second")):
        choose(page, Model=model)
        expect(page.locator("summary", has_text="Verdict")).to_have_text(f"Verdict, model-labelled by api:{judge}")
    expect(page.locator(".chart:visible").last).to_contain_text("model-labelled by api:second for renamed")
    page.get_by_role("button", name="text_only").click()
    expect(page.locator("#item")).to_contain_text("The model was not shown the pictures.")
    assert not any(word in page.locator("main").inner_text() for word in ("Step-State", "Verdict", "Error types"))


def test_verdicts_outlive_a_data_frame_and_those_on_another_reply_are_left_out_with_a_note(cli, server, data):
    cli("run", data, "--model", "baseline:identity")
    server.respond = lambda seen: verdict()
    cli("errors", "results", "--judge", "api:j")
    first, *others = read_lines(path := Path("results_error_analysis/results_analysis.jsonl"))
    floats = [case | {"answer": list(map(float, case["answer"]))} for case in others]
    write_lines(path, [first | {"model_raw_output": "Earlier"}, *floats])
    assert "has 1 verdict on earlier replies" in cli("report").err
    assert ["look alike" in item.read_text() for item in sorted(Path("report").rglob("*.js"))] == [False, True, True]


def test_a_miss_has_both_lists_and_the_numbers_that_the_model_saw(cli, run, server, open_report):
    server.respond = lambda seen: "[3, 7]"
    run("--distractors", 1, "--limit", 1)
    page, (seen,) = open_report(), server.seen
    right = read_lines(next(Path("results").rglob("*_answers.jsonl")))[0]["answer"]
    assert readings(page) == {"Parsed": "[3, 7]", "Right answer": str(right)}
    captions = [slot.locator("figcaption").all_inner_texts() for slot in page.locator(".slot").all()]
    assert [one[0] for one in captions] == [f"Placeholder {slot}: Image {number}" for slot, number in enumerate(right)]
    assert ("m: Image 3" in captions[0][1], captions[1][1], captions[2][1]) == (True, "✗ m: Image 7", "✗ m")
    labelled = page.locator("figure:has(img)").all()
    assert len(labelled) == 4 + 3 + 1
    for figure in labelled:
        number = int(figure.locator("figcaption").inner_text().partition("Image ")[2][0])
        assert is_same(sources(figure.locator("img"))[0], seen.pictures[number])
        assert ("distractor" in figure.inner_text()) == (number not in right)


def test_each_shuffle_is_shown_as_it_was_presented(run, server, oracle, open_report):
    replies = []

    def respond(seen):
        right = oracle.arrange(seen)
        replies.append((f"reply {len(replies)}", seen, swapped(right) if len(replies) == 1 else right, right))
        return f"{replies[-1][0]}\n{replies[-1][2]}"

    server.respond = respond
    run("--shuffles", 3, "--limit", 1, "--concurrency", 1)
    page = open_report()
    expect(page.locator(".round")).to_have_count(3)
    for text, seen, given, right in replies:
        order = page.locator(".round", has_text=text)
        assert all(map(is_same, sources(order.locator("img")), seen.pictures))
        assert order.locator("figcaption").all_inner_texts() == ["Image 0", "Image 1", "Image 2"]
        assert readings(order) == {"Parsed": str(given), "Right answer": str(right)}
        expect(order.locator("h5 .chip").first).to_have_text("right" if given == right else "wrong")
        order.get_by_role("button", name="Show in the article").click()
        expect(page.locator(".slot figure.wrong")).to_have_count(0 if given == right else 2)
        assert all(
            map(is_same, sources(page.locator(".slot figure:last-child img")), [seen.pictures[n] for n in given])
        )


def test_a_lenient_answer_is_shown_and_a_cut_off_reply_is_marked(run, server, data, open_report):
    answers = answers_in(data)
    replies = {
        "cooking-0": f"**Answer:** {answers['cooking-0']}\nI hope that helps.",
        "cooking-1": completion(f"A draft:\n{answers['cooking-1']}", "length"),
        "cooking-2": str(answers["cooking-2"]),
    }
    server.respond = lambda seen: replies[item_of(seen)]
    run()
    page, right = open_report(), str(answers["cooking-0"])
    assert readings(page) == {"Parsed": "The parser found no answer.", "Lenient parser": right, "Right answer": right}
    expect(page.locator(".slot figure.right", has_text="(lenient)")).to_have_count(3)
    for status, title in (("right if read leniently", "Article cooking-0"), ("cut off", "Article cooking-1")):
        choose(page, Status=status)
        assert listed(page) == [title]
        expect(page.locator(".answer .flag")).to_have_text(status)
    expect(page.locator(".answer .chip").first).to_have_text("right")
    expect(page.locator(".answer summary")).to_have_text("Reply, cut off at the token limit")


def test_a_diagram_opens_large_by_click_and_by_key(cli, data, open_report):
    for path in (data / "images/cooking-0").iterdir():
        Image.open(path).resize((1800, 1200)).save(path)
    store_run(cli, data, "m", lambda key: False)
    page = open_report()
    first, large = page.locator(".slot button").first, page.locator("dialog img")
    first.click()
    page.wait_for_function("document.querySelector('dialog img').naturalWidth === 1800")
    assert large.bounding_box()["height"] > 600
    page.keyboard.press("ArrowRight")
    assert sources(large) == sources(page.locator(".slot img").nth(1))
    page.keyboard.press("Escape")
    expect(large).to_be_hidden()
    expect(first).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator("dialog")).to_contain_text("Placeholder 0: Image")
    page.get_by_role("button", name="Zoom in").click()
    assert large.bounding_box()["width"] >= 1800


def test_markdown_is_formatted_and_its_html_links_and_pictures_stay_text(cli, data, open_report):
    html = "<img src=x onerror='document.title=1'><script>document.title=2</script>"
    text = f"## Dough\n\nUse **cold** `water` {html}\n\n3. [one](http://127.0.0.1:9/a)\n4. ![two](http://127.0.0.1:9/b)"
    rows = read_lines(path := data / "jsonl/cooking.jsonl")
    rows[0]["content"][0]["content"] = f"{text}\n\n| a | b |\n|---|---|\n| 1 | 2 |"
    write_lines(path, rows)
    store_run(cli, data, "m", lambda key: True)
    page = open_report()
    article = page.locator(".formatted")
    for tag, texts in {
        "h4": ["Dough"],
        "strong": ["cold"],
        "ol[start='3'] li": ["one", "two"],
        "td": ["1", "2"],
    }.items():
        assert article.locator(tag).all_inner_texts() == texts
    expect(article).to_contain_text(f"Use cold water {html}")
    assert (article.locator("a, img, script").count(), page.title()) == (0, "Evaluation report")


def test_an_item_that_changed_since_the_run_shows_no_pictures_for_the_old_answer(run, data, open_report):
    run()
    rows = read_lines(path := data / "jsonl/cooking.jsonl")
    write_lines(path, [rows[0] | {"answer": swapped(rows[0]["answer"])}, *rows[1:]])
    page = open_report()
    expect(page.locator("#item")).to_contain_text("has changed in the data")
    assert (readings(page)["Right answer"], page.locator("#item img").count()) == (str(rows[0]["answer"]), 0)
    pick(page, "Article cooking-1")
    expect(page.locator(".slot figure.right")).to_have_count(3)


def test_a_question_that_was_edited_or_is_another_runs_is_shown_as_it_was_asked(cli, server, open_report):
    server.respond = picking("dog")
    for tag in "abc":
        row = choice_row(1, question=f"What does {tag} see?")
        cli("run", write_table(f"{tag}/q.tsv", [row]), "--benchmark", "choice", "--model", "api:m", "--tag", tag)
    write_table("a/q.tsv", [choice_row(1, options=["fox", "dog", "cat"], question="What does a see?")])
    shutil.rmtree("b")
    page = open_report()
    for tag in "abc":
        choose(page, Model=tag)
        expect(page.locator("#item > .parts")).to_contain_text(f"What does {tag} see?")
        expect(page.locator("#item > .parts")).to_contain_text("(A) cat")
        expect(page.get_by_text("has changed in the data")).to_have_count(int(tag != "c"))
    expect(page.locator("#item h3")).to_have_text("What does c see?")


def test_distractors_follow_a_moved_dataset_and_are_never_replaced_by_others(cli, tmp_path):
    data = make_dataset(tmp_path / "d", 8)
    cli("run", data, "--model", "baseline:random", "--distractors", 1)
    lenders = {one["key"]: one["candidates"] for one in read_lines(next(Path("results").rglob("*_answers.jsonl")))}
    rows = read_lines(path := data.rename("moved") / "jsonl/cooking.jsonl")
    for gone in range(8):
        write_lines(path, rows[:gone] + rows[gone + 1 :])
        (task,) = tasks_of(load_runs(Path("results")), None)
        shown = [case.answers[0].rounds[0].candidates for case in task.cases(Path("moved"), None)]
        assert any(shown)
        for stored, pictures in zip(lenders.values(), shown, strict=True):
            assert [one.path.replace("/moved/", "/d/") for one in pictures] in ([], stored)
    write_lines(path, rows[:1])
    assert cli("report", "--data", "moved").code == 0


def test_the_published_harnesss_numbers_may_be_text_and_its_replies_are_read_leniently(tmp_path, open_report):
    answers = answers_in(data := make_dataset(tmp_path / "d", 2))
    said = [([str(n) for n in swapped(answers["cooking-0"])], "so"), (None, f"{answers['cooking-1']}\nDone.")]
    records = [
        {"data_id": key, "answer": answer, "prediction": prediction, "raw_output": text}
        for (key, answer), (prediction, text) in zip(answers.items(), said, strict=True)
    ]
    write_lines(Path("results/theirs/cooking_api_eval.jsonl"), records)
    page = open_report("--data", data)
    expect(page.locator(".slot figure.wrong")).to_have_count(2)
    pick(page, "Article cooking-1")
    assert readings(page)["Lenient parser"] == str(answers["cooking-1"])


def test_a_question_has_its_picture_and_each_rotation_its_own_options(cli, server, open_report):
    server.respond = picking("fox")
    cli("run", write_table("quiz.tsv", [choice_row(1)]), "--benchmark", "choice", "--model", "api:m", "--shuffles", 2)
    page = open_report()
    expect(page.locator("#item > .parts img")).to_have_count(1)
    first, second = page.locator(".round").all()
    assert [readings(first), readings(second)] == [
        {"Parsed": "C", "Right answer": "B"},
        {"Parsed": "B", "Right answer": "A"},
    ]
    expect(second).to_contain_text("(A) dog (B) fox")


@pytest.mark.parametrize(
    ("name", "pictures", "text"),
    [
        ("mir", 2, "ParsedB"),
        ("alignmmbench", 1, "Reference answer, for the judge only: SECRET"),
        ("mmie", 3, "### Score"),
        ("interleavedbench", 3, "Verdict on image_coherence"),
    ],
)
def test_a_judged_item_has_its_pictures_and_names_its_judge(cli, server, tmp_path, open_report, name, pictures, text):
    server.respond = studio(name)
    painter = ("--illustrator", "api:painter") * (pictures == 3)
    data = make_sibling(name, tmp_path / "d", 1)
    cli("run", data, "--benchmark", name, "--model", "api:m", "--judge", "api:judge-1", *painter)
    page = open_report("--data", make_dataset(tmp_path / "of-another-benchmark", 1))
    shutil.rmtree(data)
    page.get_by_role("button", name="judged").click()
    expect(page.locator("#item")).to_contain_text("model-labelled by api:judge-1")
    expect(page.locator("#item")).to_contain_text(text)
    expect(page.locator("#item > .parts")).not_to_contain_text("illustrator")
    assert len([opened(address) for address in sources(page.locator("#item img"))]) == pictures
