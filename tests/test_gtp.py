import re
import subprocess
import sys
from pathlib import Path

import pytest
from dialogue import Dialogue
from hypothesis import given, settings
from hypothesis import strategies as st

from muzero.inference.protocols.gtp import GtpSession

# Black has the left four columns and White the rest. The stones on B8 and H8 are dead.
FINISHED = [f"play {c} {x}{row}" for row in range(1, 10) for c, x in ("bD", "wE")]
FINISHED += ["play w B8", "play b H8"]


class Gui(Dialogue):
    def ask(self, *lines):
        """The last line's reply. The others must succeed."""
        replies = "\n".join([*self.tell(*lines), ""]).split("\n\n")
        assert (len(replies), replies[-1]) == (len(lines) + 1, "")
        assert all(reply.startswith("=") for reply in replies[:-2])
        return replies[-2].strip()


@pytest.fixture
def gtp(untrained):
    yield (gui := Gui(GtpSession, untrained("go9")))
    gui.tell("quit")


def test_the_launcher_takes_its_model_from_the_environment(untrained, monkeypatch):
    monkeypatch.setenv("MUZERO_MODEL", str(untrained("go9")))
    typed = (
        b"# hello\r\n\r\n7\tprotocol_version # why\r\nboard\x01size 9\ngenmove B\n8 quit\nname\n"
    )
    done = subprocess.run(
        Path(sys.executable).with_name("muzero-gtp"), input=typed, capture_output=True
    )
    assert re.fullmatch(rb"=7 2\n\n= \n\n= [A-J]\d\n\n=8 \n\n", done.stdout)
    assert (done.returncode, done.stderr) == (0, b"")


def test_it_describes_itself(gtp):
    commands = gtp.ask("list_commands")[2:].split("\n")
    assert {gtp.ask(f"known_command {name}") for name in commands} == {"= true"}
    assert gtp.ask("known_command kata-analyze") == "= false"
    assert int(gtp.ask("version").split(".")[1]) >= 15


@pytest.mark.parametrize(
    ("line", "reply"),
    [
        ("3 PLAY b a1", "?3 unknown command"),
        ("boardsize 19", "? unacceptable size"),
        ("boardsize 2", "? unacceptable size"),
        ("play w E5", "? illegal move"),
        ("play w I5", "? invalid vertex"),
        ("play w A10", "? invalid vertex"),
        ("play red A1", "? invalid color"),
        ("play w", "? syntax error"),
        ("komi nan", "? syntax error"),
        ("fixed_handicap 2", "? board not empty"),
        ("fixed_handicap 10", "? invalid number of stones"),
        ("set_free_handicap A1 A1", "? bad vertex list"),
        ("loadsgf nowhere.sgf", "? cannot load file"),
        ("muzero-set model nowhere", "? no model at nowhere"),
        ("lz-analyze w fast", "? syntax error"),
    ],
)
def test_errors_change_nothing(gtp, line, reply):
    board = gtp.ask("play BLACK e5", "showboard")
    assert gtp.ask(line).startswith(reply)
    assert gtp.ask("showboard") == board
    assert gtp.ask("genmove w", "undo", "undo", "undo") == "? cannot undo"


def test_undo_restores_captures_and_ko_but_keeps_the_handicap(gtp):
    assert gtp.ask("fixed_handicap 2") == "= C3 G7"
    setup = [f"play b {v}" for v in ("A8", "B9", "B7")] + [
        f"play w {v}" for v in ("B8", "C9", "C7", "D8")
    ]
    before = gtp.ask(*setup, "showboard")
    assert gtp.ask("play b C8", "play w B8") == "? illegal move"
    assert gtp.ask("undo", "showboard") == before
    assert gtp.ask("play b C8", *["undo"] * 9) == "? cannot undo"
    assert gtp.ask("showboard").count("X") == 2
    assert len(gtp.ask("clear_board", "place_free_handicap 20").split()) == 1 + 9


def test_a_finished_game_is_scored_with_its_dead_stones(gtp):
    assert gtp.ask("komi -2.5", *FINISHED, "final_score") == "= W+6.5"
    assert gtp.ask("final_status_list dead") == "= B8 H8"
    assert len(gtp.ask("final_status_list alive").split()) == 1 + 18
    assert gtp.ask("final_status_list seki") == "="


def test_it_passes_only_when_nothing_is_left(gtp):
    assert gtp.ask("play b pass", "play w pass", "genmove b") != "= pass"
    assert gtp.ask("clear_board", *FINISHED, "play b pass", "genmove w") == "= pass"
    assert gtp.ask("kgs-genmove_cleanup w") != "= pass"


@pytest.mark.parametrize(("komi", "resigns"), [(40, True), (-40, False)])
def test_it_resigns_only_if_the_board_agrees_with_the_network(gtp, komi, resigns):
    from muzero.inference.protocols.go_manners import Manners

    gtp.ask(
        f"komi {komi}",
        *FINISHED,
        *(f"play {c} {x}{y}" for c, x in ("bC", "wF") for y in range(1, 6)),
    )
    manners = Manners(gtp.session._turned(0), capture_dead=False, playouts=100)
    assert manners.is_hopeless(-0.99, win_percent=3) == resigns
    assert not manners.is_hopeless(-0.5, win_percent=3)


def test_loadsgf(gtp, tmp_path):
    path = tmp_path / "a game.sgf"
    path.write_bytes(
        "(;SZ[9]CA[Shift_JIS]KM[0.5]PB[能]AB[aa][bb](;W[cc];B[dd])(;W[ee]))".encode("shift_jis")
    )
    assert gtp.ask(f"loadsgf {path} 2") == "= black"
    assert [gtp.ask("showboard").count(mark) for mark in "XO"] == [2, 1]
    assert gtp.ask(f"loadsgf {path}") == "= white"
    assert gtp.session._game.komi == 0.5


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["time_settings 0 1 0"], None),
        (["time_settings 60 0 0"], (60, 0, 1, 1)),
        (["time_settings 60 30 5", "time_left b 12 2"], (0, 12, 2, 1)),
        (["kgs-time_settings byoyomi 60 10 3", "time_left B 10 2"], (0, 10, 1, 2)),
        (["kgs-time_settings absolute 5", "time_left b -1 0"], (0, 0, 1, 1)),
        (["time_left b 2.5 0"], (2.5, 0, 1, 1)),
        (["time_settings 9 0 0", "kgs-time_settings none"], None),
    ],
)
def test_clocks(gtp, lines, expected):
    assert gtp.ask(*lines) == "="
    clock = gtp.session._clocks[0]
    assert (clock and (clock.main, clock.period_left, clock.moves_left, clock.periods)) == expected


def test_it_keeps_its_own_clock(gtp):
    gtp.ask("time_settings 2 0 0", "genmove b")
    assert gtp.session._clocks[0].main < gtp.session._clocks[1].main == 2


def test_analysis_streams_until_any_input(gtp):
    first, line = gtp.until("info", "5 lz-analyze w interval 1")[:2]
    move = r"info move \w+ visits \d+ winrate \d+ prior \d+ lcb \d+ order \d+ pv( [A-J]\d| pass)+"
    assert first == "=5"
    assert re.fullmatch(f"{move}( {move})*", line)
    assert gtp.tell("6 protocol_version")[-3:] == ["", "=6 2", ""]
    first, *_, info, play, blank = gtp.tell("lz-genmove_analyze b 1")
    assert (first, info[:9], blank) == ("=", "info move", "")
    assert gtp.ask(f"play w {play.removeprefix('play ')}") == "? illegal move"


def test_a_model_for_another_game_or_size_is_refused(untrained):
    gtp = Gui(GtpSession, "")
    assert "no model" in gtp.ask("boardsize 13", "play b N13", "genmove w")
    assert "not for go" in gtp.ask(f"muzero-set Model {untrained('chess')}")
    assert "plays go9, not this go13" in gtp.ask(
        f"muzero-set Model {untrained('go9')}", "genmove w"
    )


def test_fuzzed_commands_get_one_reply_each(untrained):
    gtp = Gui(GtpSession, untrained("go5"))
    names = sorted(
        set(gtp.session._commands) - {"muzero-set", "loadsgf", "time_left", "time_settings"}
    )
    words = st.sampled_from("b W a1 E5 c3 pass 0 1 2 5 -1 1e9 ٣ dead none byoyomi interval".split())
    arguments = st.lists(words | st.text(max_size=3), max_size=3)

    @settings(derandomize=True, max_examples=300, deadline=None)
    @given(st.lists(st.tuples(st.sampled_from(names), arguments), max_size=8))
    def talk(commands):
        lines = [" ".join([str(i), name, *rest]) for i, (name, rest) in enumerate(commands)]
        replies = "\n".join([*gtp.tell(*lines, ""), ""]).split("\n\n")[:-1]
        assert [re.match(r"[=?](\d+)", reply)[1] for reply in replies] == [
            str(i) for i in range(len(lines))
        ]

    talk()
