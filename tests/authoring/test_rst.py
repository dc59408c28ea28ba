import pytest

STEPS = "".join(f"Step {k}\n\n.. image:: {k}.png\n\n" for k in range(3))


def after_steps(project, text, **options):
    for number in (0, 1, 2, 7, 8, 9):
        project.picture(f"{number}.png", number)
    project.write("guide.rst", STEPS + text)
    (item,) = project.build(**options)
    return project.solved(item)[6:]


@pytest.mark.parametrize("captions", [False, True])
def test_pictures_are_found_in_figures_substitutions_and_unknown_directives(project, captions):
    text = """
One

.. _secret:
.. figure:: /7.*
   :alt: secret
      secret
   :figwidth: image
   :scale: 50
   :unknown: secret

   A pot

   Its legend

Two |secret| Three

.. only:: html

   .. tabs::
      .. tab:: Four

         .. image:: 9.png

.. |secret| image:: 8.png
   :alt: secret
"""
    caption = "A pot\nIts legend\n" if captions else ""
    assert after_steps(project, text, captions=captions) == ["One", 7, f"{caption}Two", 8, "Three\nFour", 9]


def test_text_has_no_markup_and_docutils_is_silent(project, capfd):
    pairs = {
        "Tea\n===": "Tea",
        "See :ref:`the pot <secret>`, :numref:`secret`, :odd:`this` and lost_": "See the pot, …, this and lost",
        ".. seealso:: Stir\n   well": "See also\nStir well",
        ".. code-block:: python\n   :caption: secret\n\n   if a:\n       *b*": "if a:\n    *b*",
        "3. Boil\n4. |drink|\n\n.. |drink| replace:: Pour :kbd:`x`": "3. Boil\n4. Pour x",
        ".. toctree::\n\n   secret\n\n.. automodule:: secret\n\n.. secret\n\nEnd": "End",
        '.. csv-table::\n   :header: Part, Count\n\n   "Nut", 4': "Part | Count\nNut | 4",
        "=== ===\nNut 4\n=== ===\n\n+---+\n| torn |\n+---+": "Nut | 4",
    }
    assert after_steps(project, "\n\n".join(pairs)) == ["\n".join(pairs.values())]
    printed = capfd.readouterr()
    assert printed.err == ""
    assert "guide.rst: a block that is not valid reStructuredText was skipped: Malformed table" in printed.out


def test_no_other_file_is_read(project, monkeypatch):
    private = project.root / "private.txt"
    private.write_text("secret")
    (project.root / "docutils.conf").write_text(f"[general]\nreport_level: 1\nwarning_stream: {private}\n")
    monkeypatch.chdir(project.root)
    text = f".. include:: {private}\n\n.. literalinclude:: {private}\n\n"
    for directive in ("raw:: html", "csv-table::"):
        text += f".. {directive}\n   :file: {private}\n\n.. {directive}\n   :url: {private.as_uri()}\n\n"
    assert after_steps(project, text + "*End") == ["*End"]
    assert private.read_text() == "secret"


def test_substitutions_cannot_expand_without_end(project):
    project.steps()
    project.write("big.rest", "|0|\n\n" + "".join(f".. |{k}| replace:: |{k + 1}| |{k + 1}|\n" for k in range(40)))
    project.build()
    assert project.documents_left_out() == {"big.rest": "over the limit of 20 MB of substituted text"}
