"""A phone with no mouse and no keyboard. Chromium makes the gestures as a touch screen would."""

from playwright.sync_api import expect

PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True, "device_scale_factor": 2}


def tap(page, name):
    with page.expect_navigation():
        page.get_by_role("main").locator("a, button").get_by_text(name, exact=True).first.tap()


def move_fingers(page, *strokes):
    """Each finger goes from the first place of its stroke to the second, and rests there before it is lifted."""
    session = page.context.new_cdp_session(page)
    for kind, share in [("touchStart", 0), *(("touchMove", step / 5) for step in (1, 2, 3, 4, 5))]:
        places = [{"x": x0 + (x1 - x0) * share, "y": y0 + (y1 - y0) * share} for (x0, y0), (x1, y1) in strokes]
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": places})
    page.wait_for_timeout(200)
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def middle_of(locator):
    locator.scroll_into_view_if_needed()
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_a_visitor_swipes_a_leaderboard_and_pinches_a_page(visit, word_contest):
    page = visit(f"/competitions/{word_contest.name}/leaderboards/text-localization?phase=practice", **PHONE)
    # Another test may have added an entry.
    x, y = middle_of(page.locator("td.score").first)
    move_fingers(page, ((x, y), (x - 200, y)))
    expect(page.get_by_role("button", name="to the left")).to_be_visible()
    expect(page.get_by_role("rowheader").first).to_be_in_viewport(ratio=0.99)

    tap(page, "Errors")
    expect(page.locator(".items td.number").first).to_be_in_viewport(ratio=0.99)
    tap(page, word_contest.page.stem)
    page.get_by_role("button", name="Next in the list").tap()
    page.get_by_role("button", name="Whole page").tap()
    shape = page.locator(".chosen-shape")
    x, y = middle_of(page.locator("#map"))
    before = shape.bounding_box()
    move_fingers(page, ((x, y), (x + 40, y)))
    page.wait_for_function(
        "([one, x]) => one.getBoundingClientRect().x > x + 20", arg=[shape.element_handle(), before["x"]]
    )

    page.get_by_role("button", name="Next in the list").tap()
    width = shape.bounding_box()["width"]
    move_fingers(page, ((x - 120, y), (x - 40, y)), ((x + 120, y), (x + 40, y)))
    page.wait_for_function(
        "([one, most]) => one.getBoundingClientRect().width < most", arg=[shape.element_handle(), 0.7 * width]
    )
    assert page.evaluate("visualViewport.scale") == 1
