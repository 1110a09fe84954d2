import subprocess
import sys
from pathlib import Path

import chess
import chess.engine
import cshogi.usi
import pytest
from dialogue import Dialogue
from hypothesis import given, settings
from hypothesis import strategies as st

from muzero.envs import make_game
from muzero.inference.protocols.go_command import GoCommand
from muzero.inference.protocols.uci import UciSession
from muzero.inference.protocols.usi import UsiSession

BIN = Path(sys.executable).parent
SESSIONS = {"chess": UciSession, "shogi": UsiSession}


@pytest.fixture
def uci(untrained):
    yield (gui := Dialogue(UciSession, untrained("chess")))
    gui.tell("quit")


@pytest.fixture
def usi(untrained):
    yield (gui := Dialogue(UsiSession, untrained("shogi")))
    gui.tell("quit")


@pytest.fixture(params=["uci", "usi"])
def gui(request):
    return request.getfixturevalue(request.param)


def best_moves(lines):
    return [line.split()[1] for line in lines if line.startswith("bestmove")]


def test_python_chess_drives_the_launcher(untrained):
    with chess.engine.SimpleEngine.popen_uci(str(BIN / "muzero-uci"), timeout=60) as engine:
        options = {"Move Overhead": 50, "Threads": 2, "Hash": 32, "UCI_ShowWDL": True}
        engine.configure({"Model": str(untrained("chess")), **options})
        board = chess.Board()
        for _ in range(6):
            limit = chess.engine.Limit(white_clock=2, black_clock=2, white_inc=0.05, black_inc=0.05)
            board.push(engine.play(board, limit, ponder=True).move)
        lines = engine.analyse(board, chess.engine.Limit(depth=4), multipv=3)
        assert [line["multipv"] for line in lines] == [1, 2, 3]
        assert lines[0]["wdl"].relative.total() == 1000
        board = chess.Board("k7/8/1K6/8/8/8/8/7R w - - 0 1")
        mate = engine.analyse(board, chess.engine.Limit(mate=1))
        assert (mate["score"].relative.mate(), mate["pv"][0].uci()) == (1, "h1h8")


def test_cshogi_drives_the_launcher(untrained):
    engine, board, moves = cshogi.usi.Engine(str(BIN / "muzero-usi")), cshogi.Board(), []
    try:
        engine.setoption("Model", str(untrained("shogi")))
        engine.setoption("USI_Hash", 32)
        engine.isready()
        for clock in [
            {"byoyomi": 60, "btime": 0, "wtime": 0},
            {"btime": 0, "wtime": 0, "binc": 90, "winc": 90},
        ] * 2:
            engine.position(moves)
            moves.append(engine.go(**clock)[0])
            assert board.is_legal(board.move_from_usi(moves[-1]))
            board.push_usi(moves[-1])
    finally:
        engine.quit()


def test_stdout_is_only_protocol_through_junk_and_the_end_of_input(untrained):
    typed = (
        b"\xef\xbb\xbfuci\r\n\xff\xfe\n"
        + b"x" * 3_000_000
        + b"\n  joho  position   startpos \r\ngo infinite\n"
    )
    command = [BIN / "muzero", "uci", "--model", untrained("chess"), "--hash", "20"]
    done = subprocess.run(command, input=typed, capture_output=True, timeout=60)
    lines = done.stdout.decode().splitlines()
    assert (done.returncode, done.stderr) == (0, b"")
    assert {line.split()[0] for line in lines} == {"id", "option", "uciok", "info", "bestmove"}
    assert "option name Hash type spin default 20 min 16 max 65536" in lines
    assert any("longer than the limit" in line for line in lines)
    assert best_moves(lines)[0] in make_game("chess").legal_moves()


@pytest.mark.parametrize(
    "go",
    [
        "go wtime 100",
        "go btime -5 wtime -5",
        "go movetime 0",
        "go nodes 0",
        "go depth 2",
        "go nodes x",
        "go btime 900 wtime 900 movestogo 1 what 3",
    ],
)
def test_any_limit_ends_in_a_scored_legal_move(gui, go):
    *_, info, answer = gui.until("bestmove", "position startpos", go)
    assert " score cp " in info
    assert answer.split()[1] == info.split(" pv ")[1].split()[0]
    assert answer.split()[1] in make_game(gui.session.plays).legal_moves()


@pytest.mark.parametrize(
    ("go", "release"),
    [
        ("go", "stop"),
        ("go infinite", "stop"),
        ("go ponder btime 50 wtime 50", "ponderhit"),
        ("go ponder", "ponderhit byoyomi 50"),
        ("go ponder", "gameover lose"),
    ],
)
def test_the_answer_waits_for_the_gui(gui, go, release):
    assert not best_moves(gui.until("info depth", go) + gui.until("readyok", "isready"))
    assert len(best_moves(gui.until("bestmove", release) + gui.tell("stop", "ponderhit"))) == 1


def test_a_proven_mate_is_held_back_under_infinite(uci):
    lines = uci.until(
        "info",
        "setoption name planner value RULES",
        "position fen k7/8/1K6/8/8/8/8/7R w - -",
        "go infinite",
    )
    assert "score mate 1 " in lines[-1]
    assert not best_moves(uci.until("readyok", "isready"))
    assert uci.tell("stop")[-1] == "bestmove h1h8"


@pytest.mark.parametrize(
    ("position", "answers"),
    [
        ("startpos moves f2f3 e7e5 g2g4 d8h4", ["info depth 0 score mate 0", "bestmove (none)"]),
        ("fen 7k/5Q2/6K1/8/8/8/8/8 b - -", ["info depth 0 score cp 0", "bestmove (none)"]),
    ],
)
def test_a_finished_game_has_no_move(uci, position, answers):
    assert uci.until("bestmove", f"position {position}", "go nodes 5") == answers


@pytest.mark.parametrize(
    "position",
    [
        "startpos moves " + "g1f3 g8f6 f3g1 f6g8 " * 150,
        "fen 7k/8/6K1/8/8/8/8/R7 w - e6 120 90",
        "fen 7k/8/6KN/8/8/8/8/8 w",
    ],
)
def test_it_still_moves_in_a_draw_that_nobody_claimed(uci, position):
    assert best_moves(uci.until("bestmove", f"position {position}", "go nodes 5")) != ["(none)"]


def test_searchmoves(uci):
    assert best_moves(uci.until("bestmove", "go searchmoves a2a3 e2e5 nodes 20")) == ["a2a3"]
    assert best_moves(uci.until("bestmove", "go nodes 20 searchmoves 0000")) == ["(none)"]


@pytest.mark.parametrize(
    "position",
    ["", "startpos moves e2e5", "startpos e2e4", "fen", "sfen 9/9 b", "fen 8/8 w", "fen e2e4"],
)
def test_it_never_answers_for_another_position(gui, position):
    error, *_, answer = gui.until("bestmove", f"position {position}", "go nodes 5")
    assert error.startswith("info string error: ")
    assert answer == f"bestmove {gui.session.no_move}"
    assert gui.until("bestmove", "position startpos", "go nodes 5")[-1] != answer


def test_a_bad_model_or_option_is_reported_and_can_be_put_right(uci, untrained):
    assert "did you mean 'Hash'" in uci.tell("setoption name Hahs value 1")[0]
    assert "from 1 to 256" in uci.tell("setoption name Threads value 0")[0]
    error, ready = uci.tell(f"setoption name Model value {untrained('go5')}", "isready")
    assert ("a model for go5, not for chess" in error, ready) == (True, "readyok")
    assert uci.until("bestmove", "go nodes 1")[-1] == "bestmove (none)"
    assert uci.tell(f"setoption name MODEL value {untrained('chess')}", "isready") == ["readyok"]


@pytest.mark.parametrize(
    ("sfen", "answer"),
    [("RRBB1GGGG/SS2K4/9/9/9/9/9/9/4k4 b 2P 1", "win"), ("8k/8G/8P/9/9/9/9/9/K8 w - 1", "resign")],
)
def test_usi_declares_and_resigns(usi, sfen, answer):
    assert usi.until("bestmove", f"position sfen {sfen}", "go byoyomi 50") == [f"bestmove {answer}"]


def test_usi_details(usi):
    options = [line.split()[2:4] for line in usi.tell("usi") if line.startswith("option")]
    assert {word for _, word in options} == {"type"}
    assert usi.tell("go mate infinite", "go mate 1000") == ["checkmate notimplemented"] * 2
    clock = usi.session._clock(GoCommand.parse("btime 0 wtime 7000 binc 1000 winc 2000".split()), 1)
    assert (clock.main, clock.increment) == (9, 2)


WORDS = st.sampled_from(
    "go stop ponderhit position startpos moves fen sfen isready setoption name value MultiPV "
    "infinite ponder nodes depth wtime btime byoyomi binc movetime movestogo searchmoves e2e4 "
    "e7e5 7g7f P*5e 0000 0 -1 3 99999999999999999999 8/8 k7/8/8/8/8/8/8/K7 w b -".split()
)
COMMON = [
    "go",
    "go infinite",
    "go ponder wtime 9 btime 9",
    "go nodes 3",
    "stop",
    "ponderhit",
    "isready",
    "position startpos",
]
LINES = st.sampled_from(COMMON) | st.lists(WORDS | st.text(max_size=4), max_size=7).map(" ".join)


@pytest.mark.parametrize("name", SESSIONS)
def test_fuzzed_dialogues_get_one_answer_for_each_go(untrained, name):
    gui = Dialogue(SESSIONS[name], untrained(name))

    @settings(derandomize=True, max_examples=150, deadline=None)
    @given(st.lists(LINES, max_size=12))
    def talk(lines):
        answers = gui.tell(*lines, "stop")
        commands = [[w for w in line.split() if w in gui.session._commands][:1] for line in lines]
        assert len(best_moves(answers)) == commands.count(["go"])
        assert {answer.split()[0] for answer in answers} <= {"info", "bestmove", "readyok"}
        assert all(
            "error: " in a and "Error" not in a for a in answers if a.startswith("info string")
        )

    talk()
