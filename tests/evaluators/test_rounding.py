from diva_evaluators.rounding import half_up, in_full


def test_halves_round_up_from_the_shortest_decimal_form():
    assert [half_up(value, 2) for value in (0.125, 0.145, 30, 1e-9, None)] == ["0.13", "0.15", "30.00", "0.00", "NaN"]


def test_small_figures_get_an_exponent():
    assert [in_full(value) for value in (1, 0.001, 0.00025, 1e-7, None)] == ["1.0", "0.001", "2.5E-4", "1.0E-7", "NaN"]
