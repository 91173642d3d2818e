from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from diva_platform.competitions.overall_ranking import MEAN_RANK, MEAN_SCORE, Part, standings
from diva_platform.competitions.ranking import Contender, Verdict
from diva_platform.runs.resampling import resamples

ITEMS = 4
ITEM_SCORES = st.lists(st.integers(0, 3), min_size=ITEMS, max_size=ITEMS)
ENTRIES = st.dictionaries(st.sampled_from("abcd"), ITEM_SCORES)
# Each task's direction, and its groups. A group has the key of its items, and each team's item scores.
TASKS = st.lists(
    st.tuples(
        st.sampled_from(["higher", "lower"]), st.lists(st.tuples(st.integers(0, 1), ENTRIES), min_size=1, max_size=3)
    ),
    min_size=1,
    max_size=3,
)
RULES = st.sampled_from([MEAN_RANK, MEAN_SCORE])


@cache
def draws(count):
    return np.array(list(resamples(count)))


def part(task, entries, better="higher", key=0):
    count = len(next(iter(entries.values()), [0] * ITEMS))
    contenders = {
        team: Contender(float(np.mean(own)), np.array(own, float)[draws(count)].mean(axis=1))
        for team, own in entries.items()
    }
    return Part(task, better, count, key, contenders)


def parts_of(tasks, rule):
    return [
        part(str(number), entries, better if rule == MEAN_RANK else tasks[0][0], key)
        for number, (better, groups) in enumerate(tasks)
        for key, entries in groups
    ]


def by_hand(tasks, rule, drawn):
    """Each team's figure and rank on the items that are `drawn` for each key. Whole numbers keep the sums exact."""
    teams = {team for _, groups in tasks for _, entries in groups for team in entries}
    totals = dict.fromkeys(teams, 0)
    for better, groups in tasks:
        for key, entries in groups:
            sums = {team: sum(own[item] for item in drawn[key]) for team, own in entries.items()}
            for team in list(totals):
                if rule == MEAN_SCORE and team not in sums:
                    del totals[team]
                    continue
                if rule == MEAN_SCORE:
                    value = sums[team]
                elif team in sums:
                    beaten_by = [
                        one for one in sums.values() if (one > sums[team] if better == "higher" else one < sums[team])
                    ]
                    value = 1 + len(beaten_by)
                else:
                    value = len(teams)
                totals[team] += value * 6 // len(groups)
    sign = -1 if rule == MEAN_SCORE and tasks[0][0] == "higher" else 1
    divisor = 6 * len(tasks) * (ITEMS if rule == MEAN_SCORE else 1)
    return {
        team: (total / divisor, 1 + sum(sign * other < sign * total for other in totals.values()))
        for team, total in totals.items()
    }


@given(TASKS, RULES)
@settings(max_examples=25)
@pytest.mark.slow
def test_figures_ranks_and_ranges_agree_with_a_count_by_hand(tasks, rule):
    keys, drawn = list(dict.fromkeys(key for _, groups in tasks for key, _ in groups)), draws(ITEMS).tolist()
    expected = by_hand(tasks, rule, dict.fromkeys(keys, range(ITEMS)))
    again = [by_hand(tasks, rule, {key: drawn[n - keys.index(key)] for key in keys}) for n in range(1000)]

    ranked = [one for one in standings(rule, parts_of(tasks, rule)) if one.place]

    assert [one.place.rank for one in ranked] == sorted(rank for _, rank in expected.values())
    for one in ranked:
        figure, rank = expected[one.team]
        figures, ranks = (sorted(own[one.team][index] for own in again) for index in (0, 1))
        assert (one.figure, one.place.rank) == (pytest.approx(figure), rank)
        assert one.place.rank_range == (min(rank, ranks[24]), max(rank, ranks[975]))
        assert one.place.interval == pytest.approx(tuple(np.percentile(figures, [2.5, 97.5])))


@given(TASKS, RULES, ITEM_SCORES)
@settings(max_examples=15)
@pytest.mark.slow
def test_leaving_out_never_earns_more_than_entering(tasks, rule, item_scores):
    first, *others = parts_of(tasks, rule)

    def rank_with(entries):
        rivals = {team: one for team, one in first.contenders.items() if team != "a"}
        found = standings(rule, [replace(first, contenders=rivals | part("", entries).contenders), *others])
        return next((one.place.rank for one in found if one.team == "a" and one.place), float("inf"))

    assert rank_with({"a": item_scores}) <= rank_with({})


def test_tasks_on_the_same_items_are_resampled_together_and_others_apart():
    pages = np.random.default_rng(0).random(30)

    def spread(key):
        [one] = standings(MEAN_SCORE, [part("x", {"a": pages}), part("y", {"a": 1 - pages}, key=key)])
        return one.place.interval[1] - one.place.interval[0]

    assert spread(key=0) == pytest.approx(0)
    assert spread(key=1) == pytest.approx(2 * 1.96 * pages.std() / np.sqrt(2 * 30), rel=0.1)


@pytest.mark.parametrize(("rule", "with_interval"), [(MEAN_RANK, []), (MEAN_SCORE, ["a"])])
def test_an_entry_without_resamples_leaves_unknown_what_depends_on_it(rule, with_interval):
    whole = part("x", {"a": [1] * 10, "b": [0] * 10})
    found = standings(rule, [whole, replace(whole, task="y", contenders=whole.contenders | {"b": Contender(0)})])
    assert [(one.team, one.place.rank, one.place.rank_range) for one in found] == [("a", 1, None), ("b", 2, None)]
    assert [one.team for one in found if one.place.interval] == with_interval
    assert found[0].place.lead.verdict == Verdict.UNKNOWN
