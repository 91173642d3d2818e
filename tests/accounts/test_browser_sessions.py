"""Logging in and out, signing up, and changing one's token or password, as a browser with several tabs does it."""

import html
import re
import shlex

import pytest

from tests.fixtures.in_process import LocalUser

PASSWORD = "a long password"
OWN_PAGE = {"Sec-Fetch-Site": "same-origin"}


def send(browser, path, headers=OWN_PAGE, **fields):
    return browser.post(path, data=fields, headers=headers)


def logged_in(platform, user):
    browser = platform.app.test_client()
    assert send(browser, "/login", password=user.token).status_code == 303
    return browser


def csrf_token(browser):
    return re.search(r'name="csrf-token" content="(\w+)"', browser.get("/login").text)[1]


def name_in(browser):
    return browser.get("/api/me").json.get("name")


def code_in(page, part):
    found = re.search(rf'id="{part}".*?<code>(.*?)</code>', page.text, re.DOTALL)
    return found and html.unescape(found[1])


def test_the_browser_that_changes_a_token_or_password_alone_stays_logged_in(platform):
    team = platform.user()
    own, other = logged_in(platform, team), logged_in(platform, team)
    address, headers = f"/api/accounts/{team.name}", {"X-CSRF-Token": csrf_token(own)}

    team.token = own.post(f"{address}/replace-token", headers=headers).json["token"]
    assert (name_in(own), name_in(other)) == (team.name, None)
    other = logged_in(platform, team)
    assert own.put(f"{address}/password", json={"password": PASSWORD}, headers=headers).status_code == 200
    assert (name_in(own), name_in(other)) == (team.name, None)

    wrong = own.put(f"{address}/password", json={"password": PASSWORD, "current_password": "no"}, headers=headers)
    assert wrong.json["error"]["message"].startswith("The current password is wrong.")
    team.post(f"accounts/{team.name}/replace-token")
    assert name_in(own) is None


def test_a_name_must_be_that_of_the_token(platform):
    team, rival, browser = platform.user(), platform.user(), platform.app.test_client()
    platform.organizer.post(f"accounts/{(suspended := platform.user()).name}/suspend")
    csrf_token(browser)
    tokens = (rival.token, suspended.token, "diva_unknown")
    refusals = [send(browser, "/login", name=team.name, password=token) for token in tokens]

    assert {(page.status_code, page.text) for page in refusals} == {(422, refusals[0].text)}
    assert name_in(browser) is None
    send(browser, "/login", name=f" {team.name.upper()}", password=team.token)
    assert name_in(browser) == team.name


@pytest.mark.parametrize("headers", [OWN_PAGE, {"Origin": "http://localhost"}])
def test_a_stale_tab_logs_in_and_out(platform, headers):
    team, browser = platform.user(), platform.app.test_client()
    stale = {"csrf_token": csrf_token(browser)}
    send(browser, "/login", password=platform.organizer.token)

    assert send(browser, "/login", headers, password=team.token, **stale).status_code == 303
    assert name_in(browser) == team.name
    assert [send(browser, "/logout", headers, **stale).status_code for _ in range(2)] == [303, 303]
    assert name_in(browser) is None
    assert send(browser, "/signup", headers, name="newcomer", password=PASSWORD, **stale).status_code == 303


@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"Origin": "null"},
        {"Origin": "http://localhost:81"},
        {"Sec-Fetch-Site": "none"},
        {"Sec-Fetch-Site": "same-site", "Origin": "http://localhost"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_another_site_logs_nobody_in_or_out(platform, headers):
    browser = logged_in(platform, team := platform.user())
    fields = {"name": "organizer", "password": platform.organizer.token, "csrf_token": "stale"}
    for sender in (browser, platform.app.test_client()):
        for path in ("/login", "/signup", "/logout"):
            refusal = send(sender, path, headers, **fields)
            assert refusal.status_code == 403 and "Set-Cookie" not in refusal.headers
    assert name_in(browser) == team.name


def test_the_welcome_page_can_be_reloaded_and_its_line_works(platform):
    browser = platform.app.test_client()
    address = send(browser, "/signup?next=/methods", name="quill", password=PASSWORD).location
    page = browser.get(address)
    assert browser.get(address).text == page.text and 'href="/methods">Continue' in page.text

    assert "as quill" in platform.anonymous.diva(*shlex.split(code_in(page, "login-line"))[1:]).output

    send(browser, "/login", password=platform.user().token)
    assert code_in(page, "token") not in browser.get(address).text
    send(browser, "/logout")
    assert browser.get_cookie("diva_welcome", path="/welcome") is None


def test_a_sign_up_that_is_sent_twice_keeps_its_account(platform):
    def sign_up(password):
        return send(browser, "/signup", name="quill", password=password)

    send(platform.app.test_client(), "/signup", name="quill", password=PASSWORD)
    browser = platform.app.test_client()
    assert sign_up("another password").status_code == 409 and name_in(browser) is None
    token = code_in(browser.get(sign_up(PASSWORD).location), "token")
    assert name_in(browser) == LocalUser(platform, "quill", token).get("me")["name"] == "quill"

    platform.wait(hours=2)
    assert sign_up("another password").status_code == 409
    assert platform.organizer.get("audit", action="wrong-password")["total"] == 1


def test_behind_a_proxy_cookies_are_secure_and_addresses_public(make_platform):
    browser = make_platform(proxies=1).app.test_client()
    proxy = {"X-Forwarded-Proto": "https", "X-Forwarded-Host": "diva.example:8443"}
    fields = {"name": "quill", "password": PASSWORD}
    assert send(browser, "/signup", proxy | {"Origin": "http://diva.example:8443"}, **fields).status_code == 403
    reply = send(browser, "/signup", proxy | {"Origin": "https://diva.example:8443"}, **fields)

    cookies = reply.headers.getlist("Set-Cookie")
    assert len(cookies) == 2 and all("Secure" in one and "HttpOnly" in one for one in cookies)
    page = browser.get(reply.location, headers=proxy)
    assert code_in(page, "login-line").startswith("diva login https://diva.example:8443 ")


@pytest.mark.parametrize(
    ("path", "title"),
    [
        ("/status", "You may not do this"),
        ("/nowhere", "This page was not found"),
        ("/logout", "This address cannot be opened that way"),
    ],
)
def test_a_refusal_has_a_plain_title_and_knows_who_is_logged_in(platform, path, title):
    page = logged_in(platform, platform.user()).get(path).text
    assert f"<h1>{title}</h1>" in page and "Log out" in page
