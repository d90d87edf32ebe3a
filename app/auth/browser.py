"""Browser sessions: a cookie that stands for a key, and a token against forged requests."""

import hmac
import secrets
from datetime import timedelta

from sqlalchemy import delete, insert, select
from werkzeug import Request

from app import db
from app.auth import keys
from app.auth.caller import Key
from app.auth.models import BrowserSession
from app.errors import Forbidden, Unauthorized
from app.models import now

COOKIE = "paddock_session"
CSRF_HEADER = "X-CSRF-Token"
LIFETIME = timedelta(hours=12)


def csrf_token(cookie: str) -> str:
    return hmac.new(cookie.encode(), b"csrf", "sha256").hexdigest()


def begin(key: Key) -> str:
    cookie = secrets.token_urlsafe(32)
    row = {"digest": keys.digest(cookie), "key_id": key.id, "expires_at": now() + LIFETIME}
    db.write(None, delete(BrowserSession).where(BrowserSession.expires_at < now()))
    db.write(None, insert(BrowserSession), row)
    return cookie


def end(cookie: str) -> None:
    with db.transaction(None) as connection:
        connection.execute(
            delete(BrowserSession).where(BrowserSession.digest == keys.digest(cookie))
        )


def authenticate(request: Request) -> Key:
    cookie = request.cookies.get(COOKIE, "")
    live = (BrowserSession.digest == keys.digest(cookie), BrowserSession.expires_at > now())
    found = db.read(None, select(BrowserSession.key_id).where(*live))
    if not found:
        raise Unauthorized("Send a key as `Authorization: Bearer KEY`, or sign in again.")
    key = keys.by_id(found[0].key_id)
    sent = request.headers.get(CSRF_HEADER, "").encode()
    if request.method not in ("GET", "HEAD") and not hmac.compare_digest(
        sent, csrf_token(cookie).encode()
    ):
        raise Forbidden(
            f"Send the session's csrf_token in the {CSRF_HEADER} header.", "csrf_failed"
        )
    return key
