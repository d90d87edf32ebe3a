from pathlib import Path

from flask import Response, send_from_directory

from app.web.routes import Blueprint, public

blueprint = Blueprint("console", __name__, description="The web console, at /console.")

_FILES = Path(__file__).parent / "static"
_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "font-src 'self'",
    "connect-src 'self'",
    "img-src 'self' blob:",  # previews of a workspace's bitmaps
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    # With no policy to make one, the browser refuses every string that would be parsed as HTML.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)


@public
def page(name: str = "index.html") -> Response:
    response = send_from_directory(_FILES, name)
    response.headers["Content-Security-Policy"] = "; ".join(_POLICY)
    response.headers["Cross-Origin-Opener-Policy"] = "same-origin"
    response.headers["Referrer-Policy"] = "no-referrer"
    return response


for rule in ("/console", "/console/", "/console/<path:name>"):
    blueprint.add_page(rule, page)
