import base64
import json

import pytest

from coherence_eval.authoring.listings import cell_as_html

SVG = '<svg xmlns="http://www.w3.org/2000/svg" width="400" height="100"><circle cx="50" cy="50" r="40"/></svg>'


@pytest.fixture
def encoded(project):
    return lambda number, kind="png": base64.b64encode(project.picture(f"p.{kind}", number).read_bytes()).decode()


def markdown(source, **fields):
    return {"cell_type": "markdown", "source": source.splitlines(keepends=True), **fields}


def code(source, *outputs, **fields):
    return {"cell_type": "code", "source": source, "outputs": outputs, **fields}


def shows(data, kind="display_data"):
    return {"output_type": kind, "data": data}


def test_cells_attachments_and_outputs_are_read_in_order(project, encoded, capfd):
    project.picture("4.png", 4)
    log = {"output_type": "stream", "name": "stdout", "text": ["10%\r\x1b[1mdone\x1b[0m\n", *["line\n"] * 500]}
    cells = [
        markdown("# Tea\n![secret](attachment:a%20b.png)", attachments={"a b.png": {"image/png": encoded(0)}}),
        code(
            "#| fig-cap: secret\nplot('secret.png')",
            shows({"text/plain": "(0, 'secret')"}, "execute_result"),
            shows({"image/jpeg": encoded(1, "jpeg"), "text/plain": "secret"}),
            colab={"unknown": 1},
        ),
        markdown("Next ![secret][pot] <div hidden>"),
        code("%%html\nsecret", shows({"text/html": f'So <img alt=secret src="data:image/png;base64,{encoded(2)}">'})),
        code("secret", shows({"image/png": encoded(3)}), metadata={"tags": ["remove-cell"]}),
        code(f"a = '{'QUJD' * 50}'", log, shows({"text/plain": "<Figure size 640x480 with 0 Axes>"})),
        markdown("```{figure} p.png\nsecret\n```\n[pot]: 4.png"),
        code("draw()", shows({"image/svg+xml": [SVG]})),
    ]
    notebook = json.dumps({"nbformat": 4, "nbformat_minor": 5, "cells": cells})
    project.write("tea.ipynb", notebook)
    project.write(".ipynb_checkpoints/tea-checkpoint.ipynb", notebook)
    (item,) = project.build()
    printed = "a = '…'\ndone\n" + "line\n" * 19 + "[…]"
    assert project.solved(item) == ["Tea", 0, "plot('…')", 1, "Next", 4, "So", 2, printed, 3, "draw()", None]
    assert (item["title"], capfd.readouterr().err) == ("Tea", "")


def test_version_3_is_read_and_broken_notebooks_are_reported(project, encoded):
    cells = [{"cell_type": "heading", "level": 1, "source": ["Tea"], "metadata": {}}] + [
        {"cell_type": "code", "input": [f"plot({k})"], "outputs": [{"output_type": "display_data", "png": encoded(k)}]}
        for k in range(3)
    ]
    old = {"nbformat": 3, "nbformat_minor": 0, "metadata": {}, "worksheets": [{"cells": cells}]}
    project.write("old.ipynb", json.dumps(old))
    project.write("torn.ipynb", '{"cells": [')
    project.write("other.ipynb", "[]")
    assert project.solved(project.build()[0]) == ["Tea\nplot(0)", 0, "plot(1)", 1, "plot(2)", 2]
    assert project.documents_left_out() == {
        "other.ipynb": "not a notebook: its cells are missing or malformed",
        "torn.ipynb": "not a notebook: its JSON is broken",
    }


@pytest.mark.parametrize("call", ['Image("img/my pot.png")', 'savefig(f"pot_{n}.png")', "savefig('pot.pdf')"])
def test_a_pictures_whole_name_goes_from_the_code(call):
    assert "pot" not in cell_as_html(call)
