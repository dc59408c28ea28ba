import pytest


@pytest.mark.parametrize(
    "picture",
    [
        "```{image} x.png\n:alt: secret\n  more secret\n:width:200px\n```",
        "(secret)=\n~~~{figure} /x.*\n---\nalt: |\n  secret\nname: secret: 1\n---\nsecret\n\n- secret\n~~~",
        "::::{tab-set}\n:::{tab-item}\n:sync: secret\n```{figure} x.png\nsecret\n```\n:::\n::::",
        "- :::{figure-md} secret\n  <img src=x.png alt=secret>\n\n  secret\n  :::",
        "::::{grid} 1 2\n:::{grid-item-card}\n:img-top: x.png\n:img-alt: secret\n^^^\n:::\n::::",
        "```{eval-rst}\n.. figure:: x.png\n   :alt: secret\n\n   secret\n```",
        "% ![secret](0.png)\n\n![](x.png)",
        "```{toctree}\nsecret\n```\n```{include} 0.png\n```\n:::{div} secret\n![][later]\n:::\n\n[later]: x.png",
    ],
)
def test_a_directive_gives_its_picture_and_nothing_that_describes_it(project, picture):
    assert project.after_steps(f"Before\n\n{picture}\n\nAfter") == ["Before", 9, "After"]


def test_text_reads_as_the_site_shows_it(project):
    pairs = {
        "See {ref}`the pot <secret>`, {numref}`secret`, {func}`~a.b`, <project:#secret>": "See the pot, …, b, …",
        ":::{note} Stir\nwell\n:::": "Note\nStir well",
        "```{code-cell} python\n:tags: [secret]\n% a\nshow('secret.png')\n```": "% a\nshow('…')",
        "````md\n```{image} y.png\n```\n````": "```{image} y.png\n```",
        "```{list-table}\n:widths: 1 2\n* - Nut\n  - 4\n```": "Nut | 4",
        "```{r}\nx <- 1 * 2 * 3\n\n# y\n```": "x <- 1 * 2 * 3\n\n# y",
    }
    assert project.after_steps("\n\n".join(pairs)) == ["\n".join(pairs.values())]


def test_other_dialects_are_not_taken_for_myst(project):
    markdown = "% of 5\n\n```{ruby}\n# a\n```\n\n::: {.tip}\nHot\n:::\n\n````\n```{note}\n```\n````"
    assert project.after_steps(markdown) == ["% of 5\n# a\nHot\n```{note}\n```"]


def test_a_caption_is_kept_on_request(project):
    assert project.after_steps("Tea\n```{figure} x.png\n:alt: secret\nA pot\n```", captions=True) == ["Tea", 9, "A pot"]


def test_front_matter_defines_substitutions(project):
    project.picture("x.png", 9)
    path = project.steps(then="{{ drink }} {{ pot }}")
    fields = "myst:\n  substitutions:\n    drink: Tea {{drink}}\n    pot: |\n      ```{image} x.png\n      ```\n"
    path.write_text(f"---\n{fields}---\n{path.read_text()}")
    assert project.solved(project.build()[0])[6:] == ["Tea", 9]


def test_sphinx_settings_mark_the_dialect_and_the_root(project):
    project.write("conf.py", "")
    project.picture("x.png", 9)
    project.picture("part/x.png", 8)
    project.steps("part/guide.md", then="% secret\n\nEnd ![](/x.png)")
    assert project.solved(project.build()[0])[6:] == ["End", 9]
