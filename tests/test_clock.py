import pytest

from muzero.envs import MuZeroError
from muzero.inference.clock import Clock

CLOCKS = {
    "sudden death": lambda: Clock.parse("2"),
    "increment": lambda: Clock.parse("2+0.05"),
    "increment above the main time": lambda: Clock.parse("0.1+5"),
    "byoyomi alone": lambda: Clock.parse("0/0.1"),
    "byoyomi": lambda: Clock(60, period=5, periods=3),
    "canadian": lambda: Clock(10, period=30, period_moves=25),
}


@pytest.mark.parametrize("name", CLOCKS)
def test_its_own_budgets_never_lose_on_time_and_use_the_time(name):
    clock = CLOCKS[name]()
    granted, budgets = clock.main, []
    for _ in range(200):
        budgets.append(clock.budget(40))
        assert clock.spend(budgets[-1] + 0.004)
    assert sum(budgets) > 0.25 * granted
    assert not clock.period or clock.periods == CLOCKS[name]().periods


def test_the_last_move_before_the_control_takes_most_of_the_time():
    assert 7 < Clock(10, moves_to_go=1).budget(40) < 9
    assert Clock(-5, -1).budget(40) == 0


def test_overtime_is_counted_by_its_own_rules():
    byoyomi = Clock(1, period=2, periods=2)
    assert [byoyomi.spend(seconds) for seconds in (2.9, 1.9, 3.9, 1.9, 2.1)] == [True] * 4 + [False]
    canadian = Clock(0, period=10, period_moves=2)
    assert [canadian.spend(seconds) for seconds in (9, 0.9, 6, 4.1)] == [True] * 3 + [False]
    assert not Clock(1, increment=5).spend(1.1)


@pytest.mark.parametrize("text", ["", "0", "0+1", "1:00", "-3", "1+2/3"])
def test_bad_clocks_are_refused(text):
    with pytest.raises(MuZeroError, match="bad clock"):
        Clock.parse(text)
