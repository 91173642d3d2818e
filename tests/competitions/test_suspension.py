from tests.fixtures.contest import manifest


def enter(team, contest, image, **fields):
    return team.request("POST", f"{contest.address}/submissions", json={"task": "shout", "image": image} | fields)


def call(caller, method, text="ink"):
    return caller.request("POST", method["url"], files={"text": ("in.txt", text)})


def test_a_suspension_ends_all_of_an_accounts_work_until_it_is_reinstated(platform):
    contest, team, organizer = platform.contest(), platform.user(), platform.organizer
    method = team.register(manifest("shout"))
    organizer.request("PUT", f"accounts/{team.name}/password", json={"password": "a long password"})
    scoring = enter(team, contest, "shout:1").json()
    platform.work(runs=3)
    on_trial = enter(team, contest, "whisper").json()
    platform.work(runs=0)
    call(team, method)
    pulling = team.post("methods", {"manifest": manifest("shout:2", "other")})

    assert organizer.post(f"accounts/{team.name}/suspend", {"reason": "It floods the queue."})["suspended"]

    assert platform.unfinished_runs() == []
    ran = len(platform.ran)
    assert contest.batch()["submissions"] == []
    assert len(platform.ran) == ran
    assert [organizer.get(one["url"])["status"] for one in (scoring, on_trial, pulling)] == [
        "waiting",
        "rejected",
        "refused",
    ]
    log_in = platform.anonymous.request("POST", "tokens", json={"name": team.name, "password": "a long password"})
    assert {(one.status_code, "is suspended" in one.text) for one in (call(team, method), log_in)} == {(403, True)}
    assert organizer.request("POST", f"accounts/{organizer.name}/suspend").status_code == 409

    organizer.post(f"accounts/{team.name}/reinstate")
    assert team.until(scoring, "scored")["score"]["score"] == 1
