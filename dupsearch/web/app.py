"""Puts the API, the review page and the guard together."""

from importlib.resources import files
from typing import Any

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from starlette.exceptions import HTTPException
from starlette.staticfiles import StaticFiles

from dupsearch import __version__
from dupsearch.archive import Archive
from dupsearch.errors import BusyError, DupsearchError, InputError, StorageError
from dupsearch.report.layout import style
from dupsearch.web.api import api_routes
from dupsearch.web.guard import Guard, refusal

_STATUS = {InputError: 400, BusyError: 503, StorageError: 507}


def create_app(archive: Archive, token: str | None = None) -> Guard:
    """An ASGI application. FastAPI's own documentation pages are off, because they load from a CDN."""
    app = FastAPI(title="dupsearch", version=__version__, docs_url=None, redoc_url=None)
    described = [Depends(HTTPBearer(auto_error=False))] if token else []
    app.include_router(api_routes(archive), dependencies=described)

    @app.get("/style.css", include_in_schema=False)
    async def report_style() -> Response:
        return Response(style(), media_type="text/css")

    for kind in (DupsearchError, HTTPException, RequestValidationError, Exception):
        app.add_exception_handler(kind, _explain)
    app.mount("/", StaticFiles(directory=str(files(__package__) / "page"), html=True))
    return Guard(app, token)


async def _explain(request: Request, error: Any) -> Response:
    match error:
        case DupsearchError():
            return refusal(_STATUS.get(type(error), 500), str(error))
        case HTTPException():
            return refusal(error.status_code, error.detail)
        case RequestValidationError():
            first = error.errors()[0]
            unparsed = isinstance(first.get("input"), bytes)
            place = ".".join(map(str, first["loc"][1:] or first["loc"]))[:200]
            return refusal(
                422, "Send JSON, with Content-Type: application/json." if unparsed else f"{place}: {first['msg']}."
            )
    return refusal(500, "The server failed. Its log says where.")
