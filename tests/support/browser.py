"""Reading the report as its user would."""

import pytest

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect


def choose(page, **labels):
    for label, choice in labels.items():
        page.get_by_label(label.replace("_", " "), exact=True).select_option(label=choice)


def pick(page, title):
    page.locator("#list button", has=page.get_by_text(title, exact=True)).click()
    expect(page.locator("#item h3")).to_have_text(title)


def listed(page):
    return page.locator("#list b").all_inner_texts()


def readings(place):
    """Each line of what was read from a reply, by its title."""
    titles, values = (place.locator(f".readings {tag}").all_inner_texts() for tag in ("dt", "dd"))
    return dict(zip(titles, values, strict=True))


def sources(pictures):
    return pictures.evaluate_all("found => found.map(picture => picture.src)")


def chart(page, title):
    """For each group its number of items, and the figure beside each bar."""
    card = page.locator(".overview:visible .chart", has=page.get_by_role("heading", name=title, exact=True))
    return card.locator("dl > div").evaluate_all(
        """groups => Object.fromEntries(groups.map(group => [
            group.querySelector("dt").firstChild.textContent.trim(),
            {
                n: Number(group.querySelector("dt small")?.textContent.replace("n = ", "")),
                bars: [...group.querySelectorAll(".bar > :last-child")].map(figure => figure.textContent),
            },
        ]))"""
    )
