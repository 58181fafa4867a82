"""The routes. Handlers are coroutines that never wait, so each request has a table to itself."""

import sys
from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal
from weakref import WeakKeyDictionary

import numpy as np
from fastapi import FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from dice_envs.errors import AgentError
from dice_envs.players import Player
from dice_envs.registry import registered_game
from dice_envs.rendering.art import ART
from dice_envs.runtime.checks import check_integer, check_seed
from dice_envs.runtime.core import MAX_SEATS
from dice_training.play.assets import serve_assets
from dice_training.play.coach import advise
from dice_training.play.lobby import rules_message, setup_message
from dice_training.play.messages import Move, NewTable, Rules, Turn, table_message
from dice_training.play.server import make_guard
from dice_training.play.session import HUMAN, Session, game_at_table, seated_coach_error
from dice_training.play.tables import IDLE_SECONDS, MOST_TABLES, Roster, Tables
from dice_training.storage.replays import Replay, check_replay_file, save_replays


def create_app(
    agents: Sequence[str] = (),
    *,
    hosts: Collection[str] = (),
    save_to: Path | None = None,
    seed: int | None = None,
    allow_pickle: bool = False,
    most_tables: int = MOST_TABLES,
    idle_seconds: float = IDLE_SECONDS,
) -> FastAPI:
    roster, tables = Roster(agents, allow_pickle), Tables(most_tables, idle_seconds)
    seeds = np.random.SeedSequence(check_seed(seed))
    if save_to:
        check_replay_file(save_to)
    app = _bare_app(hosts)
    last_move_at: WeakKeyDictionary[Session, int] = WeakKeyDictionary()

    def shown(key: str, session: Session) -> JSONResponse:
        seat = session.players.index(HUMAN) if HUMAN in session.players else None
        message = table_message(session, seat, last_move_at.get(session, 0))
        return JSONResponse(message | {"id": key})

    def played(key: str, session: Session, make_move: Callable[[], object]) -> JSONResponse:
        lines_before = len(session.log)
        make_move()
        last_move_at[session] = lines_before
        if save_to and session.to_move is None:
            try:
                save_replays(save_to, [session.replay()])
            except (OSError, ValueError) as error:
                print(f"dice: the game was not saved: {error}", file=sys.stderr)
                session.log.append("This game could not be saved; the server's output says why.")
        return shown(key, session)

    @app.get("/api/setup")
    async def setup() -> JSONResponse:
        return JSONResponse(setup_message(roster))

    @app.post("/api/rules")
    async def rules(request: Rules) -> JSONResponse:
        asked_for = registered_game(request.game)(**request.options)
        game = game_at_table(asked_for, request.options)
        return JSONResponse(rules_message(game, asked_for, roster))

    @app.post("/api/tables")
    async def open_table(request: NewTable) -> JSONResponse:
        players, options = request.players, {"num_players": len(request.players)} | request.options
        asked_for = registered_game(request.game)(**options)
        game = game_at_table(asked_for, options)
        if len(players) != game.num_players or players.count(HUMAN) > 1:
            raise ValueError(
                f"players takes {game.num_players} names, at most one of them {HUMAN!r}"
            )
        session = roster.open_table(game, players, seeds.spawn(1)[0], asked_for)
        for name in dict.fromkeys(players):
            session.log += [] if name == HUMAN else roster.notes(name, game, asked_for)
        last_move_at[session] = len(session.log)  # those notes are no move
        return shown(tables.add(session), session)

    @app.get("/api/tables/{key}")
    async def look(key: str) -> JSONResponse:
        return shown(key, tables.get(key))

    @app.delete("/api/tables/{key}")
    async def leave(key: str) -> JSONResponse:
        tables.remove(key)
        return JSONResponse({})

    @app.post("/api/tables/{key}/moves")
    async def move(key: str, request: Move) -> JSONResponse:
        session = tables.get(key)
        if _is_played(session, request):  # a retry, after an answer that was lost
            return shown(key, session)
        _check_turn(session, request.moves_made, human=True)
        return played(key, session, lambda: session.play(request.action))

    @app.post("/api/tables/{key}/advance")
    async def advance(key: str, request: Turn) -> JSONResponse:
        session = tables.get(key)
        _check_turn(session, request.moves_made, human=False)
        return played(key, session, session.let_agent_move)

    @app.get("/api/tables/{key}/coach")
    async def coach(key: str, agent: str) -> JSONResponse:
        session = tables.get(key)
        # Advice for another seat would tell the player about that seat's dice.
        may_know = HUMAN not in session.players or session.players[session.to_move or 0] == HUMAN
        load = partial(roster.agent, game=session.game, asked_for=session.asked_for)
        advisor = load(agent)
        if session.to_move is None or not may_know:
            return JSONResponse({"advice": [], "bid_holds": None})
        if isinstance(advisor, Player) and agent in session.players:
            raise seated_coach_error(agent)  # it may be a copy that was made in this game
        return JSONResponse(advise(session, advisor, load))

    return app


def create_replay_app(
    replays: Sequence[Replay], first: int = 1, seat: int | None = None
) -> FastAPI:
    """`first` and `seat` are the game and the view that the page opens with."""
    app, first_seat = _bare_app(()), seat

    @app.get("/api/setup")
    async def setup() -> JSONResponse:
        return JSONResponse({"art": ART, "replays": {"count": len(replays), "first": first}})

    @app.get("/api/replays/{number}/{moves}")
    async def position(
        number: int, moves: int, seat: int | Literal["all"] | None = None
    ) -> JSONResponse:
        replay = replays[check_integer("the game's number", number, 1, len(replays)) - 1]
        session, last_move_at = Session.at_start_of(replay), 0
        for action in replay.actions[: check_integer("the move", moves, 0, len(replay.actions))]:
            last_move_at = len(session.log)
            session.play(action)
        asked, viewer = first_seat if seat is None else seat, None
        if asked not in (None, "all"):
            # The games of one file may have different numbers of players.
            viewer = min(check_integer("the seat", asked, 0, MAX_SEATS), len(replay.players) - 1)
        message = table_message(session, viewer, last_move_at)
        message.update(legal={}, seat=None, viewer=viewer, length=len(replay.actions))
        return JSONResponse(message)

    return app


def _is_played(session: Session, move: Move) -> bool:
    at = move.moves_made
    if not 0 <= at < len(session.actions):
        return False
    return session.actions[at] == move.action and session.players[session.movers[at]] == HUMAN


def _check_turn(session: Session, moves_made: int, human: bool) -> None:
    if moves_made != len(session.actions):
        raise HTTPException(
            409, f"that request is stale: {len(session.actions)} moves have been made"
        )
    if session.to_move is None:
        raise HTTPException(409, "the game is over")
    if (session.agents[session.to_move] is None) != human:
        raise HTTPException(409, "it is not your turn" if human else "it is your turn")


def _bare_app(hosts: Collection[str]) -> FastAPI:
    # FastAPI's own documentation pages would load scripts from the internet.
    app = FastAPI(docs_url=None, redoc_url=None, openapi_url=None)
    app.middleware("http")(make_guard(hosts))
    serve_assets(app)

    @app.exception_handler(ValueError)
    async def refused(request: Request, error: ValueError) -> JSONResponse:
        return _unprocessable(str(error))

    @app.exception_handler(AgentError)
    async def failed(request: Request, error: AgentError) -> JSONResponse:
        # The position and the agent's own words may hold dice that the player cannot see.
        print(f"dice: {error}", file=sys.stderr)
        return JSONResponse({"detail": "an agent failed; the server's output says why"}, 500)

    @app.exception_handler(RequestValidationError)
    async def malformed(request: Request, error: RequestValidationError) -> JSONResponse:
        faults: Any = error.errors()
        return _unprocessable("; ".join(f"{fault['loc'][-1]}: {fault['msg']}" for fault in faults))

    return app


def _unprocessable(problem: str) -> JSONResponse:
    return JSONResponse({"detail": problem.encode(errors="replace").decode()}, 422)
