def perft(game, depth):
    """Counts move sequences through action indices, playing on past draws as perft does."""
    game.play_on()
    if depth == 1:
        return len(game.legal_actions())
    nodes = 0
    for action in game.legal_actions():
        after = game.copy()
        after.step(action)
        nodes += perft(after, depth - 1)
    return nodes
