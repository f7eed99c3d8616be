"""The dashboard's pages. All are one document, whose script draws the view that the path names."""

import json
from pathlib import Path

from fastapi import APIRouter, HTTPException, Request
from fastapi.responses import FileResponse, Response

from newsvec.models.insights.names import theme_label
from newsvec.query.codes import country_names

STATIC = Path(__file__).parent / "static"

_VIEWS = {"", *(file.stem for file in (STATIC / "views").glob("*.js"))}

router = APIRouter(include_in_schema=False)


@router.get("/docs")
async def api_docs() -> FileResponse:
    """Swagger UI, from this server."""
    return FileResponse(STATIC / "docs.html")


@router.get("/names/countries.js")
def countries() -> Response:
    """The name of each country code, as a module."""
    return Response(f"export default {json.dumps(country_names())};", media_type="text/javascript")


@router.get("/names/theme")
async def theme(code: str) -> str:
    """The name of a theme that a page's address gives by its code."""
    return theme_label(code)


@router.api_route("/{path:path}", methods=["GET", "HEAD"])
async def dashboard(request: Request, path: str) -> FileResponse:
    """Any path that starts with the name of a file in static/views."""
    first = path.partition("/")[0]
    if first in ("api", "v1"):
        if methods := request.app.openapi()["paths"].get(f"/{path}"):
            allowed = ", ".join(methods).upper()
            raise HTTPException(405, f"Send this request with {allowed}.", {"Allow": allowed})
        raise HTTPException(404, "The API has no such path. See /docs.")
    return FileResponse(STATIC / "index.html", 200 if first in _VIEWS else 404)
