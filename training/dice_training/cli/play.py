import sys
from argparse import ArgumentParser, Namespace
from typing import Any

from dice_envs.agents import Agent
from dice_envs.errors import ReplyError
from dice_envs.players import Player
from dice_envs.runtime.checks import check_integer, check_seed
from dice_envs.text.interface import parse_reply
from dice_envs.text.wording import seat_name
from dice_training.agents.loading import load_agent
from dice_training.agents.shipped import strongest_agent
from dice_training.cli import common
from dice_training.play.coach import advise
from dice_training.play.session import HUMAN, Session, game_at_table, load_at_table
from dice_training.storage.replays import check_replay_file, save_replays
from dice_training.wording import percent, printable

HELP = "Type a move as you would say it, or: hint, rules, quit."


def add_arguments(parser: ArgumentParser) -> None:
    common.add_game_name(parser, "what to play", flag="game")
    common.add_against(
        parser, f"one for all other seats, or one for each: {common.AGENT_HELP} (the strongest)"
    )
    parser.add_argument("--coach", metavar="AGENT", help="who gives the hints (the strongest)")
    parser.add_argument("--seat", type=int, default=0, help="yours (0)")
    parser.add_argument(
        "--seed", type=common.whole_number, metavar="S", help="of the rolls (random)"
    )
    common.add_settings(parser)
    common.add_pickle(parser)
    common.add_save(parser)


def run(options: Namespace) -> None:
    asked_for, given = (
        common.choose_game(options, options.against),
        common.game_options(options.set),
    )
    game = game_at_table(asked_for, given)
    if len(options.against) > 1 and "num_players" not in given:
        game = game.with_options(num_players=len(options.against) + 1)
    others, strongest = game.num_players - 1, strongest_agent(game)
    specs = options.against or [strongest]
    if len(specs) not in (1, others):
        raise ValueError(f"--against takes one agent, or one for each of the {others} other seats")
    specs = specs * (others // len(specs))
    seat = check_integer("--seat", options.seat, 0, others)

    def load(spec: str) -> Any:
        return load_at_table(
            spec, game, asked_for, lambda at: common.load_agents(options, [spec], at)[0]
        )

    coach, *rivals = map(load, [options.coach or strongest, *specs])
    if options.save:
        check_replay_file(options.save)

    players = [*specs[:seat], HUMAN, *specs[seat:]]
    agents = [*rivals[:seat], None, *rivals[seat:]]
    session = Session(game, players, agents, check_seed(options.seed), asked_for)
    print(", ".join(f"{seat_name(n)}: {printable(name)}" for n, name in enumerate(players)))
    print(f"You are {seat_name(seat)}. {HELP}")
    while session.to_move is not None:
        if session.to_move != seat:
            print(*session.let_agent_move(), sep="\n")
        elif (action := _ask(session, seat, coach)) is not None:
            print(*session.play(action), sep="\n")
        else:
            print("You left the game." + " It was not saved." * bool(options.save))
            return
    print("You win!" if seat in session.view(seat).winners else "You lose.")
    if options.save:
        save_replays(options.save, [session.replay()])
        print(f"Saved. Next: dice replay {options.save}", file=sys.stderr)


def _ask(session: Session, seat: int, coach: Agent | Player) -> int | None:
    game, view, mask = session.game, session.view(seat), session.mask()
    print(f"\n{game.describe(view)}\nLegal moves: {game.describe_moves(mask)}")
    while True:
        try:
            reply = input("> ").strip().lower()
        except EOFError:
            return None
        if reply in ("quit", "exit", "q"):
            return None
        if reply == "hint":
            _print_advice(advise(session, coach, lambda name: load_agent(name, game)))
        elif reply in ("rules", "help", "?", ""):
            print(game.rules_text() if reply == "rules" else HELP)
        else:
            try:
                return parse_reply(game, reply, view, mask)
            except ReplyError as error:
                print(error)


def _win_chance(chance: float, error: float) -> str:
    points = round(100 * error)
    return f"{chance:>9.0%}" + (f" ±{points:<3}" if points else " " * 5)


def _print_advice(answer: dict[str, Any]) -> None:
    has_values, has_policy = (key in answer["advice"][0] for key in ("win_chance", "probability"))
    print(f"{'win chance':>14}" * has_values + f"{'coach plays':>13}" * has_policy + "  move")
    for tip in answer["advice"]:
        value = _win_chance(tip["win_chance"], tip["error"]) if has_values else ""
        right = f" (is right {percent(tip['chance_right'])})" if "chance_right" in tip else ""
        plays = f"{percent(tip['probability']):>13}" if has_policy else ""
        print(f"{value}{plays}  {tip['move']}{right}")
    if answer["bid_holds"] is not None:
        print(f"The standing bid is {percent(answer['bid_holds'])} likely to hold.")
    if beliefs := answer["beliefs"]:
        print(f"Mean number of dice held{', counting wild ones' * beliefs.get('has_wilds', 0)}:")
        for rival in beliefs["rivals"]:
            means = (f"{face}s {mean:.1f}" for face, mean in enumerate(rival["matching"], 1))
            print(f"  {seat_name(rival['seat'])}: {', '.join(means)}")
    for note in answer["notes"]:
        print(printable(note))
