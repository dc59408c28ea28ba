import numpy as np
import pytest
from PIL import Image, ImageDraw

from coherence_eval.authoring.likeness import outline, same_picture

OUTSIDE = "outside the folder of documents"
SVG = '<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" {}>{}</svg>'


def test_unusable_pictures_are_reported_with_their_reasons(project):
    project.picture("icon.png", project.drawn(5).resize((32, 32)))
    project.picture("blank.png", Image.new("RGB", (200, 200), "white"))
    project.picture("copy.jpg", project.drawn(1).resize((320, 240)), quality=40)
    project.picture("wide.png", Image.new("1", (13_000, 100)))
    project.write("cut.png", project.picture("cut.png", 6).read_bytes()[:200])
    project.write("badge.svg", SVG.format('width="90" height="20"', ""))
    project.write("broken.svg", "<svg")
    reasons = {
        "icon.png": "icon or other small picture",
        "badge.svg": "icon or other small picture",
        "blank.png": "blank",
        "0.png": "duplicate or near-duplicate",
        "copy.jpg": "duplicate or near-duplicate",
        "wide.png": "unreadable",
        "cut.png": "unreadable",
        "broken.svg": "unreadable",
        "gone.png": "not found",
        "https://example.invalid/x.png": "remote, not fetched",
        "//example.invalid/x.png": "remote, not fetched",
    }
    assert project.after_steps("End " + "".join(f"![]({name})" for name in reasons)) == ["End"]
    assert project.pictures_left_out() == reasons


def test_one_shape_in_two_colours_is_two_pictures(project):
    for colour in ("red", "blue"):
        image = Image.new("RGB", (200, 200), "white")
        image.paste(colour, (20, 30, 150, 120))
        project.picture(f"{colour}.png", image)
    assert project.after_steps("Raw ![](red.png) Done ![](blue.png)") == ["Raw", None, "Done", None]


def dialog(first_line="Show the toolbar", ticked=False):
    image = Image.new("RGB", (400, 300), "#eee")
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 0, 400, 30), fill="#357")
    draw.rectangle((20, 60, 300, 240), fill="white", outline="grey")
    draw.rectangle((310, 260, 390, 290), fill="#888")
    for row, words in enumerate([first_line, "Save on exit", "Check spelling"]):
        draw.rectangle((30, 80 + 30 * row, 42, 92 + 30 * row), outline="black")
        draw.text((50, 80 + 30 * row), words, fill="black")
    if ticked:
        draw.line((32, 86, 35, 90, 40, 82), fill="black", width=2)
    return image


def test_screenshots_of_one_dialog_are_kept_and_their_copies_are_not(project):
    screenshots = {"a.png": dialog(), "b.png": dialog("Use a proxy host"), "c.png": dialog(ticked=True)}
    assert all(outline(image).resembles(outline(dialog())) for image in screenshots.values())
    copies = {"a.gif": dialog(), "b.webp": screenshots["b.png"], "c.jpg": screenshots["c.png"].resize((180, 135))}
    for name, image in (screenshots | copies).items():
        project.picture(name, image, quality=50)
    project.after_steps("".join(f"Then ![]({name})" for name in screenshots | copies))
    assert project.pictures_left_out() == dict.fromkeys(copies, "duplicate or near-duplicate")


def test_a_trimmed_photograph_is_the_same_picture_and_a_marked_one_is_not(project):
    photograph = project.drawn(1).resize((16, 12)).resize((200, 150), Image.Resampling.BICUBIC)
    grain = np.random.default_rng(0).normal(128, 60, (150, 200)).clip(0, 255).astype(np.uint8)
    photograph = Image.blend(photograph, Image.fromarray(grain).convert("RGB"), 0.3)
    assert same_picture(photograph, photograph.crop((3, 2, 199, 149)))
    marked = photograph.copy()
    ImageDraw.Draw(marked).line((50, 50, 70, 60), fill="white", width=3)
    assert not same_picture(photograph, marked)


def test_nothing_outside_the_folder_is_read(project):
    private = project.picture("../private/p.png", 7).resolve()
    (project.root / "private/notes.md").write_text("Private")
    (project.docs / "link.png").symlink_to(private)
    (project.docs / "linked").symlink_to(private.parent)
    (project.docs / "link.md").symlink_to(private.parent / "notes.md")
    project.write("frame.svg", SVG.format('viewBox="0 0 160 120"', f'<image xlink:href="{private}"/>'))
    links = ["../private/p.png", "%2E%2E/private/p.png", "/../private/p.png", "link.png", "linked/p.png"]
    reasons = dict.fromkeys([*links, private.as_uri()], OUTSIDE) | {str(private): "not found", "frame.svg": "blank"}
    assert project.after_steps("End " + "".join(f"![]({link})" for link in reasons)) == ["End"]
    assert project.pictures_left_out() == reasons
    assert project.documents_left_out() == {"link.md": OUTSIDE, "linked": "link to a folder, not followed"}


def test_a_site_path_resolves_in_the_nearest_folder_that_has_it(project):
    project.picture("images/a.png", 8)
    project.picture("site/images/a.png", 0)
    project.picture("site/assets/b.png", 1)
    project.picture("site/static/img/c.png", 2)
    project.write("site/posts/post.md", "A ![](/images//a.png) B ![]({{ site.path }}/b.png) C ![](/img/c.png)")
    assert project.solved(project.build()[0]) == ["A", 0, "B", 1, "C", 2]


@pytest.mark.parametrize("name", ["moving.gif", "moving.webp"])
def test_an_animation_gives_its_first_frame(project, name):
    project.picture(name, 7, save_all=True, append_images=[project.drawn(8)])
    assert project.after_steps(f"End ![]({name})") == ["End", 7]


def test_an_svg_is_drawn_on_white(project):
    project.write("flag.svg", SVG.format('width="8cm" height="4cm"', '<rect width="50%" height="100%" fill="red"/>'))
    project.steps(then="End ![](flag.svg)")
    with Image.open(project.true_order(project.build()[0])[3]) as image:
        assert image.size == pytest.approx((1024, 512), abs=2)
        assert image.getpixel((100, 100)) == pytest.approx((255, 0, 0), abs=3)
        assert image.getpixel((900, 100)) == (255, 255, 255)


def test_a_photo_is_stored_upright_and_without_its_name_or_metadata(project):
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x010E: "secret"})
    sideways = project.drawn(7).rotate(90, expand=True)
    project.picture("secret.jpg", sideways, exif=exif, comment="secret", xmp=b"secret", icc_profile=b"secret")
    assert project.after_steps("End ![](secret.jpg)") == ["End", 7]
    assert not [name for name, data in project.files().items() if b"secret" in name.encode() + data]
