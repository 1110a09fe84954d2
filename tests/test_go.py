"""Against a plain implementation of the rules, sgfmill's board. benchmarks/rules.py asks GNU Go."""

import numpy as np
import pytest
from sgfmill import boards, sgf

from muzero.envs import IllegalMoveError, MuZeroError, make_game
from muzero.envs.board_game import Ending
from muzero.envs.go_game import Go
from muzero.envs.go_status import Status
from muzero.envs.sgf import read_sgf


def drawn(diagram, to_play=0):
    cells = np.array([list(row) for row in diagram.split()])
    game = Go(len(cells))
    game.set_up(
        np.flatnonzero(np.isin(cells, ["X", "x"])),
        np.flatnonzero(np.isin(cells, ["O", "o"])),
        to_play,
    )
    return game, cells


def stones(board):
    return frozenset(board.list_occupied_points())


@pytest.mark.parametrize(("size", "seed"), [*((5, seed) for seed in range(25)), (7, 0), (9, 0)])
def test_random_games_match_the_rules_written_out(size, seed):
    game, board, rng = Go(size), boards.Board(size), np.random.default_rng(seed)
    seen = {stones(board)}
    game.play_on()
    while not game.is_over and game.position.ply < 150:
        after = {game.pass_action: board}
        for cell in np.flatnonzero(game.position.cells() == 0):
            trial, point = board.copy(), divmod(cell, size)
            trial.play(*point, "bw"[game.to_play])
            if trial.get(*point) and stones(trial) not in seen:
                after[cell] = trial
        assert list(game.legal_actions()) == sorted(after)
        game.step(action := game.random_action(rng))
        seen.add(stones(board := after[action]))
        assert game.position.owners().sum() == board.area_score()


def test_a_ko_can_be_retaken_only_after_a_threat():
    game, _ = drawn(".XO.. XO.O. .XO.. ..... .....")
    game.play("C4")
    with pytest.raises(IllegalMoveError):
        game.play("B4")
    game.set_position("E1 A1 B4")
    assert game.position.cells()[1].tolist() == [1, 2, 0, 2, 0]


@pytest.mark.parametrize(
    ("komi", "ending"), [(7.5, ("B+17.5", 1)), (25, ("0", 0)), (30, ("W+5", -1))]
)
def test_two_passes_end_the_game_by_area(komi, ending):
    game = Go(5)
    game.komi = komi
    game.set_position("c3 PASS")
    assert game.play("pass").reward == ending[1]
    assert game.ending == ending


def test_observations_take_the_movers_view_with_komi():
    game = make_game("go5", history=2)
    game.set_position("A1 A2 E5")
    planes = game.observe()
    assert planes[3, 0, 0] == planes[0, 4, 1] == planes[4, 0, 3] == 1 != planes[0, 4, 3]
    assert planes[4, 0, 4:].tolist() == [0, 1, 0, 1, 0, 15, 0]
    game.play("pass")
    assert game.observe()[2, 2, 4:].tolist() == [1, 0, 0, 1, 1, 0, 15]


@pytest.mark.parametrize(
    ("size", "count", "vertices"),
    [
        (19, 3, "D4 Q16 D16"),
        (19, 7, "D4 Q16 D16 Q4 D10 Q10 K10"),
        (19, 8, "D4 Q16 D16 Q4 D10 Q10 K4 K16"),
        (9, 5, "C3 G7 C7 G3 E5"),
    ],
)
def test_fixed_handicaps_are_gtps(size, count, vertices):
    game = Go(size)
    assert " ".join(map(game.move_name, game.handicap_cells(count))) == vertices


@pytest.mark.parametrize(
    ("diagram", "lead"),
    [
        (
            "...XO.... .o.XO..x. ...XO..x. ...XO.... .XXXOOO.. "
            "...XO.... ...XO.... .o.XO.... ...XO....",
            -9,
        ),
        # A group with one three-point eye, dead.
        (
            ".x.oX.... ooooX.... XXXXX.... ......... XXXXXXXXX "
            "OOOOOOOOO ......... ......... .........",
            9,
        ),
    ],
)
def test_dead_stones_are_those_in_lower_case(diagram, lead):
    game, cells = drawn(diagram)
    expected = np.char.islower(cells)
    if cells[0, 1] == "x":  # The stone inside outlives the group that it kills.
        expected[0, 1] = False
    status = Status(game.position)
    np.testing.assert_array_equal(status.dead, expected)
    assert status.area_lead() == lead
    assert not status.open_points(capture_dead=False).any()


def test_seki_lives_and_nobody_is_sent_into_it():
    game, cells = drawn(
        ".xxxx.oX. oooooooX. XXXXXXXX. ......... XXXXXXXXX OOOOOOOOO ......... ......... ........."
    )
    status = Status(game.position)
    np.testing.assert_array_equal(status.seki, np.char.islower(cells))
    assert not status.dead.any()
    assert not status.open_points(capture_dead=True).any()


def test_sgf_reads_back_with_names_kept_as_text():
    game, name = Go(9), "a];B[aa\\ é"
    game.komi = 0.5
    game.set_up(game.handicap_cells(2), [], to_play=1)
    game.set_position("E5 pass A1")
    data = game.record([name, "b"], Ending("resignation", -1)).encode()
    root = sgf.Sgf_game.from_bytes(data).get_root()
    assert (root.get("PB"), root.get("RE")) == (name, "W+R")
    read = read_sgf(b"\xef\xbb\xbf" + data.replace(b";W", b"\r\n;W"))[-1]
    assert (str(read), read.komi, read.to_play) == (str(game), 0.5, 0)
    assert read_sgf(data, before_move=2)[-1].position.cells().astype(bool).sum() == 3


@pytest.mark.parametrize(
    "data",
    [b"", b"(;SZ[25])", b"(;SZ[9];B[aa];W[aa])", b"(;SZ[9];B[zz])", b"(;KM[x])", b"(;KM[375])"],
)
def test_bad_sgf_is_refused(data):
    with pytest.raises(MuZeroError, match="bad SGF"):
        read_sgf(data)
