"""A participant's whole way through the site, in Firefox."""

import zipfile

import pytest
from selenium.common import StaleElementReferenceException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select, WebDriverWait

from tests.fixtures.server import User, eventually, unique

CLICK_TWICE = "const [button] = arguments; button.click(); setTimeout(() => button.click(), 200)"


@pytest.mark.long
def test_a_participant_signs_up_submits_and_looks_at_errors(firefox, server, word_contest, tmp_path):
    def find(selector):
        return firefox.find_element(By.CSS_SELECTOR, selector)

    def follow(words):
        firefox.find_element(By.LINK_TEXT, words).click()

    def await_text(selector, words):
        waiting = WebDriverWait(firefox, 90, 0.1, [StaleElementReferenceException])
        waiting.until(lambda _: words in find(selector).text, f"{selector} never said {words!r}.")

    address, name = f"competitions/{word_contest.name}", unique("fox")
    firefox.set_window_size(1280, 900)
    firefox.get(f"{server.url}/{address}")
    follow("Sign up")
    find("[name=name]").send_keys(name)
    find("[name=password]").send_keys("a long password", Keys.ENTER)
    team = User(server, name, find("#token code").text)
    firefox.refresh()
    assert find("#token code").text == team.token
    follow("Continue")

    follow("Take part")
    Select(find("#way")).select_by_value("results")
    find("[name=results]").send_keys(str(word_contest.results))
    # The driver's own second click fails if the next page comes first.
    firefox.execute_script(CLICK_TWICE, find("#entry button.primary"))
    await_text("#live", "scored")
    assert find(".items td.number").text
    assert [one["team"] for one in team.get(f"{address}/submissions")["submissions"]].count(name) == 1

    follow(word_contest.page.stem)
    find("#shape-list button").send_keys(Keys.ENTER, Keys.ARROW_DOWN)
    await_text("#shape-caption", "2 of")
    assert find(".chosen-shape").size["width"] > 20 and find(".leaflet-tile-loaded")
    ActionChains(firefox).send_keys("x").perform()
    await_text("#heading", word_contest.team.name)
    # Firefox puts a form's values back after a reload, which must not leave one entry's name over another's errors.
    firefox.refresh()
    assert word_contest.team.name in Select(find("#submission")).first_selected_option.text

    firefox.get(f"{server.url}/{address}/leaderboards/text-localization?phase=practice")
    assert firefox.execute_script("return document.querySelector('.more-columns')") is None
    firefox.set_window_size(500, 900)
    await_text(".more-columns", "more column")

    firefox.get(f"{server.url}/datasets/{word_contest.name}")
    for words in ("truth", "Download all as a ZIP"):
        follow(words)
    eventually(lambda: zipfile.is_zipfile(tmp_path / f"{word_contest.name}.zip"))
    assert (tmp_path / f"{word_contest.page.stem}.txt").read_text()
