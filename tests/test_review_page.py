"""The review page in real Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from test_server import TOKEN, serving

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium")
MARKUP = "Why is <img src=x onerror=alert(1)> the sky blue?"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser):
    page, problems = browser.new_page(), []
    page.set_default_timeout(30_000)
    expect.set_options(timeout=30_000)
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or problems.append(request.url))
    yield page
    page.close()
    assert problems == []


def test_deciding_from_the_keyboard(page, example):
    example.add({"a": "How do I cook brown rice?", "b": "How do I cook rice?", "c": "How can I cook rice quickly?"})
    example.cluster()
    first, second, *_ = example.doubtful_pairs()
    with serving() as server:
        page.goto(server.address)
        expect(page.locator(".sides bdi").nth(1)).to_have_text(first.question1)
        words = set(first.question1.lower().strip("?").split()) ^ set(first.question2.lower().strip("?").split())
        assert words <= set(" ".join(page.locator("mark").all_inner_texts()).lower().split())
        for key, tally in (
            ("s", "0 decisions, 1"),
            ("d", "1 decision, 1"),
            ("u", "0 decisions, 1"),
            ("f", "1 decision"),
        ):
            page.keyboard.press(key)
            expect(page.locator("#tally")).to_contain_text(tally)
    [mark] = example.marks()
    assert ({mark.first, mark.second}, mark.duplicate) == ({second.first, second.second}, False)


def test_live_search_and_clusters_keep_text_as_text(page, example):
    example.add({"<b>x</b>": MARKUP, "y": MARKUP})
    example.cluster()
    with serving() as server:
        page.goto(server.address)
        expect(page.locator("#work")).to_be_visible()
        page.keyboard.press("/")
        page.keyboard.type(MARKUP)
        expect(page.locator("#results tr").first).to_contain_text(MARKUP)
        page.locator("#search").fill("zzz qqq")
        expect(page.locator("#results")).to_have_text("No similar questions.")
        page.get_by_role("button", name="Least certain").click()
        expect(page.locator("summary").first).to_contain_text(example.outline_clusters("doubt")[0].canonical_question)
        page.locator("summary").first.click()
        expect(page.locator("details tr").first).to_be_visible()
        assert page.locator("img, b").count() == 0
    assert example.marks() == []  # the typed d, f and s decided nothing


def test_an_empty_archive_behind_a_token_and_a_lost_server(page):
    with serving("--token", TOKEN) as server:
        page.goto(server.address)
        for token, shown in (("wrong", "That token is not"), (TOKEN, "The archive is empty")):
            page.locator("#token").fill(token)
            page.keyboard.press("Enter")
            expect(page.get_by_text(shown)).to_be_visible()
    page.locator("#search").fill("anyone there?")
    expect(page.locator("#problem")).to_contain_text("cannot be reached")
