import pytest
from PIL import Image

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
