"""The rules of Dwarven Dice."""

from dice_envs.dwarven.pieces import (
    AXE,
    BEER,
    BOMB,
    BOMB_GEMS,
    CAPTURES,
    CHALLENGE,
    CHALLENGING,
    COMMIT,
    HEAD,
    HORNS,
    INHERITING,
    KEEP,
    LANTERN,
    NUM_COLOURS,
    NUM_DICE,
    NUM_SYMBOLS,
    PASS,
    POINTS,
    ROLL,
    SET_SIZE,
    SPEND_AXE,
    SPEND_BEER,
    SPEND_BOMB,
    SPEND_HORNS,
    SPEND_LANTERN,
    SPENDING,
)
from dice_envs.dwarven.state import Rules, State
from dice_envs.jit import inlined_kernel, kernel
from dice_envs.runtime.arrays import Bools, Floats, Ints
from dice_envs.runtime.core import (
    PLAYING,
    TERMINATED,
    TRUNCATED,
    pay_shares,
    rank_reward,
    seat_after,
)
from dice_envs.runtime.rng import below, pick, roll

DENSE_REWARD_PER_POINT = 0.01


@inlined_kernel
def total(counts: Ints) -> int:
    """Like `counts.sum()`, which compiles to slower code."""
    result = 0
    for index in range(len(counts)):
        result += counts[index]
    return result


@inlined_kernel
def points_of(gems: Ints) -> int:
    points = 0
    for colour in range(NUM_COLOURS):
        points += gems[colour] * POINTS[colour]
    return points


@inlined_kernel
def challenge_id(place: int, colour: int) -> int:
    """The action that challenges the player `place` seats further on."""
    return CHALLENGE + (place - 1) * NUM_COLOURS + colour


@inlined_kernel
def challenge_target(game: State, rules: Rules, action: int) -> tuple[int, int]:
    skipped, colour = divmod(action - CHALLENGE, NUM_COLOURS)
    return seat_after(game.to_move, skipped + 1, rules.num_players), colour


@inlined_kernel
def start_game(game: State, rules: Rules) -> None:
    game.turn = game.challenges = 0
    game.committed[:] = 0
    game.table[:] = 0
    for colour in range(NUM_COLOURS):
        game.bag[colour] = rules.full_bag[colour]
        for seat in range(rules.num_players):
            game.gems[seat, colour] = 0
    game.to_move = below(game, rules.num_players)
    roll_for_turn(game)


@inlined_kernel
def roll_for_turn(game: State) -> None:
    """Sets that were not kept are declined, and all dice but the kept ones are rolled."""
    game.phase = SPENDING
    game.just_rolled = True
    game.offered[:] = 0
    roll(game, NUM_DICE - total(game.committed), game.dice)


@inlined_kernel
def can_challenge(game: State) -> bool:
    """The head is spent before the dice are halved, so it takes two more."""
    return game.phase == SPENDING and game.dice[HEAD] > 0 and total(game.dice) >= 3


@inlined_kernel
def is_legal(game: State, rules: Rules, action: int) -> bool:
    if game.phase == INHERITING:
        return action == ROLL or (KEEP <= action < ROLL and game.offered[action - KEEP] > 0)
    if action == PASS:
        return True
    if action <= SPEND_HORNS:
        return bool(game.dice[BEER if action == SPEND_BEER else HORNS] > 0)
    if game.phase == CHALLENGING:
        return False
    if action < SPEND_LANTERN:
        return bool(game.dice[AXE if action == SPEND_AXE else BOMB] > 0)
    if action < COMMIT:
        return bool(game.dice[LANTERN] > 0 and game.bag[action - SPEND_LANTERN] > 0)
    if action < CHALLENGE:
        return bool(action < KEEP and game.dice[action - COMMIT] > 0)
    defender, colour = challenge_target(game, rules, action)
    return can_challenge(game) and game.gems[defender, colour] > 0


@inlined_kernel
def write_mask(game: State, rules: Rules, mask: Bools) -> None:
    """All of `is_legal` at once, which is several times faster than asking action by action."""
    if game.phase == INHERITING:
        mask[ROLL] = True
        for symbol in range(NUM_SYMBOLS):
            mask[KEEP + symbol] = game.offered[symbol] > 0
        return
    mask[PASS] = True
    mask[SPEND_BEER] = game.dice[BEER] > 0
    mask[SPEND_HORNS] = game.dice[HORNS] > 0
    if game.phase == CHALLENGING:
        return
    mask[SPEND_AXE] = game.dice[AXE] > 0
    mask[SPEND_BOMB] = game.dice[BOMB] > 0
    for colour in range(NUM_COLOURS):
        mask[SPEND_LANTERN + colour] = (game.dice[LANTERN] > 0) & (game.bag[colour] > 0)
    for symbol in range(NUM_SYMBOLS):
        mask[COMMIT + symbol] = game.dice[symbol] > 0
    if can_challenge(game):
        for place in range(1, rules.num_players):
            defender = seat_after(game.to_move, place, rules.num_players)
            for colour in range(NUM_COLOURS):
                mask[challenge_id(place, colour)] = game.gems[defender, colour] > 0


@inlined_kernel
def play(game: State, rules: Rules, action: int, rewards: Floats) -> None:
    turn_is_over = take_action(game, rules, action, rewards)
    if total(game.bag) == 0 and (turn_is_over or not rules.finish_last_turn):
        finish(game, rules)
    elif turn_is_over:
        end_turn(game, rules)
    if game.status != PLAYING and rules.ranked:
        pay_places(game, rules, rewards)
    elif game.status != PLAYING and not rules.dense:
        pay_shares(game, rewards)


@kernel
def forfeit(game: State, rules: Rules, rewards: Floats) -> None:
    """The seat to move loses and is last. The others share the win, and tie for the first place."""
    game.status, others = TERMINATED, rules.num_players - 1
    for seat in range(rules.num_players):
        game.won[seat] = seat != game.to_move
    if rules.ranked:
        rewards[:] = rank_reward(0, others, rules.num_players)
        rewards[game.to_move] = -1
    else:
        pay_shares(game, rewards)


@inlined_kernel
def take_action(game: State, rules: Rules, action: int, rewards: Floats) -> bool:
    """Returns whether the turn is over."""
    game.just_rolled = False
    if action >= CHALLENGE:
        start_challenge(game, rules, action)
    elif action == ROLL:
        roll_for_turn(game)
    elif KEEP <= action < ROLL:
        keep(game, action - KEEP)
    elif COMMIT <= action < KEEP:
        commit(game, rules, action - COMMIT, rewards)
    elif action != PASS:
        spend(game, action)

    if game.phase == CHALLENGING:
        may_reroll = game.dice[HEAD] == 0 and game.dice[BEER] + game.dice[HORNS] > 0
        if may_reroll and action != PASS:
            return False
        settle_challenge(game, rules, rewards)
        return True
    return action == PASS or (game.phase == SPENDING and total(game.dice) == 0)


@inlined_kernel
def keep(game: State, symbol: int) -> None:
    game.committed[symbol] = game.offered[symbol]
    game.offered[symbol] = 0


@inlined_kernel
def spend(game: State, action: int) -> None:
    if action <= SPEND_HORNS:
        roll(game, total(game.dice) - 1, game.dice)
    elif action == SPEND_AXE:
        game.dice[AXE] -= 1
        mine_at_random(game, 1)
    elif action == SPEND_BOMB:
        game.dice[BOMB] -= 1
        mine_at_random(game, BOMB_GEMS)
    else:
        game.dice[LANTERN] -= 1
        mine(game, action - SPEND_LANTERN)


@inlined_kernel
def mine(game: State, colour: int) -> None:
    game.bag[colour] -= 1
    game.table[colour] += 1


@inlined_kernel
def mine_at_random(game: State, count: int) -> None:
    for _ in range(min(count, total(game.bag))):
        mine(game, pick(game, game.bag, total(game.bag)))


@inlined_kernel
def commit(game: State, rules: Rules, symbol: int, rewards: Floats) -> None:
    """The third die of a symbol captures every gem of its colour from the table."""
    game.dice[symbol] -= 1
    game.committed[symbol] += 1
    if game.committed[symbol] == SET_SIZE:
        game.committed[symbol] = 0
        colour = CAPTURES[symbol]
        give_gems(game, rules, game.to_move, colour, game.table[colour], rewards)
        game.table[colour] = 0


@inlined_kernel
def start_challenge(game: State, rules: Rules, action: int) -> None:
    """Spend the head, and roll half of the other dice, rounded down."""
    game.phase = CHALLENGING
    game.challenger = game.to_move
    game.defender, game.prize = challenge_target(game, rules, action)
    remaining = total(game.dice) - 1
    game.defender_dice = remaining - remaining // 2
    roll(game, remaining // 2, game.dice)


@inlined_kernel
def settle_challenge(game: State, rules: Rules, rewards: Floats) -> None:
    """Against a head the defender rolls once, and wins ties."""
    game.challenges += 1
    for symbol in range(NUM_SYMBOLS):
        game.attack[symbol] = game.dice[symbol]
    roll(game, game.defender_dice if game.attack[HEAD] > 0 else 0, game.defence)
    won = game.attack[HEAD] > game.defence[HEAD]
    game.gems_won = game.gems[game.defender, game.prize] if won else 0
    give_gems(game, rules, game.defender, game.prize, -game.gems_won, rewards)
    give_gems(game, rules, game.challenger, game.prize, game.gems_won, rewards)
    game.phase = SPENDING
    game.dice[:] = 0


@inlined_kernel
def give_gems(
    game: State, rules: Rules, seat: int, colour: int, count: int, rewards: Floats
) -> None:
    """The dense reward pays for points gained, and the other seats share the cost."""
    game.gems[seat, colour] += count
    if rules.dense:
        gain = count * POINTS[colour] * DENSE_REWARD_PER_POINT
        for other in range(rules.num_players):
            rewards[other] += gain if other == seat else -gain / (rules.num_players - 1)


@inlined_kernel
def end_turn(game: State, rules: Rules) -> None:
    """Committed dice short of three pass to the next player."""
    game.turn += 1
    game.dice[:] = 0
    if game.turn >= rules.max_turns:
        game.status = TRUNCATED
        return
    game.to_move = seat_after(game.to_move, 1, rules.num_players)
    game.phase = INHERITING
    for symbol in range(NUM_SYMBOLS):
        game.offered[symbol] = game.committed[symbol]
        game.committed[symbol] = 0
    if total(game.offered) == 0:
        roll_for_turn(game)


@inlined_kernel
def finish(game: State, rules: Rules) -> None:
    """The most points wins, and tied leaders share the win."""
    game.status = TERMINATED
    most = 0
    for seat in range(rules.num_players):
        most = max(most, points_of(game.gems[seat]))
    for seat in range(rules.num_players):
        game.won[seat] = points_of(game.gems[seat]) == most


@kernel
def pay_places(game: State, rules: Rules, rewards: Floats) -> None:
    """By points. If the turns ran out everyone is last, so that stalling never pays."""
    for seat in range(rules.num_players):
        own, ahead, tied = points_of(game.gems[seat]), 0, 0
        for other in range(rules.num_players):
            ahead += points_of(game.gems[other]) > own
            tied += points_of(game.gems[other]) == own
        is_finished = game.status == TERMINATED
        rewards[seat] = rank_reward(ahead, tied, rules.num_players) if is_finished else -1
