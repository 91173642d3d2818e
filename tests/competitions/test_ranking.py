import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from diva_platform.competitions.ranking import Contender, Verdict, places
from diva_platform.runs.resampling import resamples


def contenders(item_scores):
    draws = np.array(list(resamples(len(item_scores[0]))))
    return [Contender(float(np.mean(own)), np.asarray(own, float)[draws].mean(axis=1)) for own in item_scores]


def pages(seed, count=30):
    return np.random.default_rng(seed).beta(8, 2, count)


def scipy_interval(samples, statistic):
    found = stats.bootstrap(samples, statistic, paired=True, method="percentile", n_resamples=20_000, rng=1)
    # Two sets of random resamples agree only so far; the error of a 2.5 % point from 1000 is 0.085 deviations.
    return pytest.approx(tuple(found.confidence_interval), abs=0.3 * found.standard_error)


@pytest.mark.parametrize("seed", range(3))
def test_intervals_agree_with_scipy(seed):
    good, worse = pages(seed), pages(seed) - pages(seed + 10) / 10
    first, second = places(contenders([good, worse]), "higher", 30)
    assert first.interval == scipy_interval([good], np.mean)
    assert second.interval == scipy_interval([worse], np.mean)
    assert first.lead.interval == scipy_interval([good, worse], lambda a, b, axis: np.mean(a - b, axis=axis))


@pytest.mark.slow
def test_verdicts_agree_with_a_paired_t_test_where_that_is_clear():
    verdicts = set()
    for seed in range(60):
        one = pages(seed)
        other = one + np.random.default_rng(seed + 100).normal(0.02, 0.05, 30)
        chance = stats.ttest_rel(one, other).pvalue
        if not 0.02 < chance < 0.12:
            verdicts.add(verdict := places(contenders([one, other]), "higher", 30)[0].lead.verdict)
            assert verdict == (Verdict.HOLDS if chance < 0.05 else Verdict.TOO_CLOSE)
    assert len(verdicts) == 2


def test_a_small_steady_lead_holds_though_the_intervals_overlap():
    first, second = places(contenders([pages(0), pages(0) + 0.001]), "higher", 30)
    assert (first.contender, first.lead.verdict, first.rank_range) == (1, Verdict.HOLDS, (1, 1))
    assert second.interval[1] > first.interval[0]


@given(st.lists(st.lists(st.integers(0, 3), min_size=4, max_size=4), min_size=1, max_size=6), st.booleans())
@pytest.mark.slow
def test_ranks_and_their_ranges_agree_with_scipy(item_scores, higher):
    field, sign = contenders(item_scores), -1 if higher else 1
    own = stats.rankdata([sign * one.score for one in field], method="min")
    drawn = np.sort(stats.rankdata([sign * one.resamples for one in field], method="min", axis=0))
    found = places(field, "higher" if higher else "lower", 4)
    assert [place.rank for place in found] == sorted(own)
    for place in found:
        rank, ranks = own[place.contender], drawn[place.contender]
        assert (place.rank, place.rank_range) == (rank, (min(rank, ranks[24]), max(rank, ranks[975])))
        assert place.lead is None or place.lead.difference >= 0


def test_scores_that_differ_by_rounding_alone_are_tied():
    found = places([Contender(0.1 + 0.2), Contender(0.3), Contender(0.3 - 1e-9)], "higher", 30)
    assert [(place.rank, place.lead and place.lead.verdict) for place in found] == [
        (1, Verdict.TIED),
        (1, Verdict.UNKNOWN),
        (3, None),
    ]


@pytest.mark.parametrize(("count", "verdict"), [(1, "too-few-items"), (9, "too-few-items"), (10, "holds")])
def test_no_lead_holds_on_too_few_items(count, verdict):
    first, _ = places(contenders([[1] * count, [0] * count]), "higher", count)
    assert (first.lead.verdict, first.interval) == (verdict, (1, 1) if count > 1 else None)


def test_undefined_resamples_are_left_out_of_an_interval_and_come_last_in_rank():
    patchy = np.where(np.arange(1000) < 100, np.nan, 0.9)
    first, second = places([Contender(0.9, patchy), Contender(0.5, np.full(1000, 0.5))], "higher", 30)
    assert (first.interval, first.rank_range, second.rank_range) == ((0.9, 0.9), (1, 2), (1, 2))
    assert places([Contender(0.9, np.full(1000, np.nan))], "higher", 30)[0].interval is None
