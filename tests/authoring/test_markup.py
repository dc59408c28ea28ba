import base64

import pytest


@pytest.mark.parametrize(
    "picture",
    [
        '![secret](x.png "secret caption")',
        "![secret][ref]\n\n[ref]: ./x.png 'secret caption'",
        '<img src="x.png" alt="secret">',
        '<div markdown="1">\n![secret](x.png)\n</div>',
        "[![secret](x.png)](https://example.org/secret)",
        "![](x.png){alt='secret {1}'}",
        "![\nsecret\n](x.png){\nalt='secret'\n}",
        '![](x.png){: #secret data-title="it\'s secret"}',
        "![secret]({{ site.images_path }}/x.png)",
        "![secret]({{site.url}}{{ site.baseurl }}/x.png)",
        "![secret]({{ '/x.png' | relative_url }})",
        "![secret]({% link x.png %})",
        '{% include gallery.html images="\n![secret](x.png)\n" %}',
        '{% include figure.html image_path="/x.png" alt="secret" %}',
        '{{< figure src="x.png" caption="secret" >}}',
        "![[x.png|secret]]",
        "![secret](x.png =300x)",
        "![secret](x.png?raw=true#top)",
        "![secret](.\\X.PNG)",
        "![](x.png)\n*secret*",
        "![](x.png)\n\n| *secret* |",
        "![](x.png)\n\nFigure 4: secret",
        "![](x.png)\n\n图 4 秘密",
        "<figure><img src=x.png><figcaption><p>secret</p></figcaption></figure>",
        '<img src="blank.gif" data-src="x.png">',
        "<!-- ![secret](0.png) -->\n\n![](x.png)",
    ],
)
def test_a_picture_is_found_and_nothing_that_describes_it_is_kept(project, picture):
    assert project.after_steps(f"Before\n\n{picture}\n\nAfter") == ["Before", 9, "After"]


@pytest.mark.parametrize("link", ["my 图 (1).png", "<my 图 (1).png>", "my%20%E5%9B%BE%20(1).png"])
def test_file_names_may_hold_spaces_and_any_script(project, link):
    project.picture("my 图 (1).png", 7)
    assert project.after_steps(f"Before ![secret]({link})") == ["Before", 7]


def test_an_embedded_picture_is_decoded(project):
    data = base64.b64encode(project.picture("y.png", 7).read_bytes()).decode()
    assert project.after_steps(f"Before ![](data:image/png;base64,{data})") == ["Before", 7]


def test_captions_are_kept_on_request_but_never_alt_text(project):
    markdown = 'Before ![secret](x.png "A pot")\n\nFigure 4: Tea'
    assert project.after_steps(markdown, captions=True) == ["Before", 9, "A pot\nFigure 4: Tea"]


@pytest.mark.parametrize(
    ("markdown", "text"),
    [
        ("Figure 3 shows a pot.", "Figure 3 shows a pot."),
        ("See ![secret][lost] here", "See\nhere"),
        ("Open `0.png`, not 10.png", "Open …, not 10.png"),
        ("An [IMAGE_PLACEHOLDER] here", "An … here"),
        ("##\n\nOne\nline  \nTwo", "One line\nTwo"),
        ("3. Boil\n\n4. Pour\n   - slowly", "3. Boil\n4. Pour\n- slowly"),
        ("|Part|Count|\n|-|-|\n|Nut|4|", "Part | Count\nNut | 4"),
        ("```\nif x:\n  {% a %} ![b](x.png)\n```", "if x:\n  {% a %} ![b](x.png)"),
        ("::: callout\n**Hot**{: .term}\n:::", "Hot"),
        ("!!! tip\n    Stir *well*", "Tip\nStir well"),
        ('{% include callout.html title="Careful" content="It is **hot**" %}', "Careful\nIt is hot"),
        ("10<sup>5</sup> and $x_{i=1}$", "10^5 and $x_{i=1}$"),
        ("So <math><mfrac><mn>1</mn><mn>2</mn></mfrac><annotation>half</annotation></math>", "So 1/2"),
    ],
)
def test_text_reads_as_the_page_shows_it(project, markdown, text):
    assert project.after_steps(markdown) == [text]


@pytest.mark.parametrize(
    "front_matter",
    [
        "---\ntitle: Tea\nimage_alt: secret\ningredients:\n  - water\ndirections: |\n  1. Boil\n---\n",
        '+++\ntitle = "Tea"\nimage_alt = "secret"\ningredients = ["water"]\ndirections = "1. Boil"\n+++\n',
    ],
)
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_front_matter_gives_the_title_and_its_prose(project, front_matter, encoding, newline):
    path = project.steps()
    path.write_text(front_matter + path.read_text(), encoding=encoding, newline=newline)
    (item,) = project.build()
    assert (item["title"], project.solved(item)[0]) == ("Tea", "- water\n1. Boil\nStep 0")


def test_broken_front_matter_is_skipped_with_a_note(project, capsys):
    path = project.steps()
    path.write_text("---\ntitle: Tea: a guide\n---\n" + path.read_text())
    (item,) = project.build()
    assert (item["title"], project.solved(item)[0]) == ("guide", "Step 0")
    assert "guide.md: its front matter is unreadable" in capsys.readouterr().out


def test_a_page_is_read_in_its_declared_encoding_and_without_its_surroundings(project):
    for number in range(4):
        project.picture(f"{number}.png", number)
    page = """<meta charset="ISO-8859-1"><title>Thé</title><style>p {}</style><nav>Home <img src=3.png></nav>
    <main><table><tr><td><img src=0.png alt=secret><td><p>Café<tr><td><img src=1.png><td>Crème<script>x</script></table>
    <p hidden>secret</p><IMG SRC=2.png><div class="caption">secret</div></main><footer>Contact</footer>"""
    project.write("page.HTM", page.encode("latin-1"))
    (item,) = project.build()
    assert (item["title"], project.solved(item)) == ("Thé", [0, "Café", 1, "Crème", 2])
    assert project.pictures_left_out() == {"3.png": "hidden, or not in the page's article"}


def test_unclosed_tags_lose_nothing(project):
    assert project.after_steps("<font>" * 1_200 + "Deep <img src=x.png> End") == ["Deep", 9, "End"]
