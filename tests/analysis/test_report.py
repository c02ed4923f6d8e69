"""report.html in headless Chromium."""

import json
import shutil

import pytest

import seqkit
from seqkit.text.lines import read_lines

MARKUP = [
    "</script><script>window.ran = 1</script> <!-- <script>",
    '<img src="absent.png" onerror="window.ran = 1"> &amp; {{ 7 * 7 }} "quoted" \\',
    "הכלב רץ בגן, 3 פעמים.",
    "Unbroken" * 20 + "\u2028next",
]
OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture(scope="module")
def analysis(trained, corpus, tmp_path_factory):
    """With every part of the page, and markup in the text and in a file's name. It has 64 lines."""
    folder = tmp_path_factory.mktemp("report")
    files = [folder / "<img src=x>.en", folder / "test.de", folder / "<img src=y>.de"]
    sources, references = (list(read_lines(path)) * 2 for path in corpus["valid"])
    references[0] = f"Giraffen tanzen {references[0]}"
    for path, lines in zip(files, (sources, references, references[::-1]), strict=True):
        path.write_bytes("\n".join([*MARKUP, *lines]).encode())
    options = {"sweep_beams": [1], "wide_lines": 3, "details": 64, "max_length": 24, "train": corpus["train"]}
    job = seqkit.settings.Analyze(
        model=trained, test=files[:2], compare_output=files[2], out=folder, **options
    )
    return seqkit.analyze(job)


@pytest.fixture
def page(browser, analysis):
    page, problems, requests = browser.new_page(offline=True), [], []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda message: problems.append(message.text))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(analysis.report.as_uri())
    yield page
    page.close()
    assert (problems, requests) == ([], [analysis.report.as_uri()])


def shown_lines(page):
    return page.eval_on_selector_all(
        "#rows > [data-line]", "rows => rows.map(row => Number(row.dataset.line))"
    )


def test_each_line_is_one_line_of_json_for_any_reader(analysis):
    lines = (analysis.report.parent / "sentences.jsonl").read_text(encoding="utf-8").splitlines()
    assert [json.loads(line)["source"] for line in lines[:4]] == MARKUP


def test_the_table_filters_sorts_and_pages(page, analysis):
    sentences = analysis.sentences
    assert page.text_content("h1") == analysis.conclusion.headline
    assert len(shown_lines(page)) == 40
    page.click("#more")
    assert sorted(shown_lines(page)) == list(range(1, 65))
    page.click(".tile.model")
    worst_first = sorted((s for s in sentences if s.verdict == "model"), key=lambda s: round(s.chrf, 3))
    assert shown_lines(page) == [s.line for s in worst_first][:40]
    page.select_option("#verdict", "")
    page.click("[data-sort=line]")
    page.click("[data-sort=line]")
    assert shown_lines(page)[:2] == [64, 63]
    page.select_option("#topic", "flag:duplicate")
    assert shown_lines(page) == list(range(64, 34, -1))
    page.select_option("#topic", "")
    page.fill("#find", "ONERROR")
    assert shown_lines(page) == [2]


def test_user_text_stays_text_in_every_view_and_a_phone_needs_no_sideways_scrolling(page, analysis):
    page.set_viewport_size({"width": 360, "height": 700})
    for line, (text, sentence) in enumerate(zip(MARKUP, analysis.sentences, strict=False), 1):
        page.fill("#find", f"#{line}")
        page.click("#rows button")
        texts = page.locator("#rows .text > div")
        assert texts.all_text_contents()[:4] == [text, text, sentence.hypothesis, text]
        # The reference again, put together from its tokens, some of which are bytes.
        assert texts.nth(4).text_content().split() == [*text.split(), "∎"]
        assert texts.first.evaluate("text => getComputedStyle(text).direction") == (
            "rtl" if line == 3 else "ltr"
        )
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert page.evaluate("[window.ran, document.images.length, document.scripts.length]") == [None, 0, 2]
    assert "<img src=x>.en" in page.text_content(".about")


def test_a_dot_opens_its_line_with_differences_attention_and_the_step(page, analysis):
    sentence = analysis.sentences[4]
    page.dispatch_event(f"circle[data-show='line={sentence.line}']", "click")
    assert shown_lines(page) == [sentence.line]
    assert page.locator(".texts mark.up").first.text_content().startswith("Giraffen tanzen")
    assert "".join(page.locator(".texts mark.up").all_text_contents()) != sentence.reference
    assert page.locator(".attention td").count() == analysis.details[sentence.line].attention.size
    assert "Where the search lost the reference" in page.text_content(".closer")
    assert page.locator(".closer .plain .tag").count() == 1
