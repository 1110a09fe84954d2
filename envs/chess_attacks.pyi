from collections.abc import Sequence

def attack_boards(setting: Sequence[object]) -> list[int]: ...
def cornering_moves(
    setting: Sequence[object],
    actions: Sequence[int],
    squares: dict[int, tuple[int, int, int | None]],
) -> list[int]: ...
