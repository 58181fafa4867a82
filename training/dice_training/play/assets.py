"""The page's own files, and each game's."""

from pathlib import Path

from fastapi import FastAPI, HTTPException, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from dice_envs.registry import registered_game, registered_games
from dice_training.games.registry import record_of

STATIC = Path(__file__).parent / "static"


def serve_assets(app: FastAPI) -> None:
    """We state each file's type: Windows may call a script text/plain, which browsers refuse."""

    @app.get("/")
    async def page() -> Response:
        return FileResponse(STATIC / "index.html", media_type="text/html")

    @app.get("/static/{name}.js")
    async def script(name: str) -> Response:
        return FileResponse(_find(name, ".js"), media_type="text/javascript")

    @app.get("/static/{name}.css")
    async def style_sheet(name: str) -> Response:
        path = _find(name, ".css")
        return Response(path.read_bytes() if path.is_file() else b"", media_type="text/css")

    app.mount("/static", StaticFiles(directory=STATIC))


def _find(name: str, suffix: str) -> Path:
    """A game's files are served under its name, beside the page's own, which they import.

    Its table.js is NAME.js, and a table.PART.js beside that is NAME.PART.js.
    """
    files = {path.stem: path for path in STATIC.glob(f"*{suffix}")}
    game = name.partition(".")[0]
    if name not in files and game in registered_games():
        script = record_of(registered_game(game)).table.script or STATIC / "plain.js"
        files[game] = script if suffix == ".js" else script.with_suffix(suffix)
        for part in script.parent.glob(f"{script.stem}.*{suffix}"):
            files[game + part.stem.removeprefix(script.stem)] = part
    if name not in files:
        raise HTTPException(404, "there is no such file")
    return files[name]
