from datetime import UTC, datetime

from marshmallow import Schema, fields, validate

from app.audit.actions import Action, Outcome
from app.fields import PageQuery, Text, described

_ON_THE_CALENDAR = validate.Range(
    datetime(1970, 1, 1, tzinfo=UTC), datetime(9000, 1, 1, tzinfo=UTC)
)


class AuditQuery(PageQuery):
    workspace_id = Text()
    key_id = Text()
    action = fields.String(validate=validate.OneOf([action.value for action in Action]))
    outcome = fields.String(validate=validate.OneOf([outcome.value for outcome in Outcome]))
    since = fields.AwareDateTime(default_timezone=UTC, validate=_ON_THE_CALENDAR)
    until = fields.AwareDateTime(default_timezone=UTC, validate=_ON_THE_CALENDAR)


class AuditEventSchema(Schema):
    id = fields.Integer(required=True)
    at = fields.DateTime(required=True)
    key_id = fields.String(allow_none=True, metadata=described("Null for the operator."))
    workspace_id = fields.String(allow_none=True)
    action = fields.String(required=True)
    outcome = fields.String(required=True)
    detail = fields.Dict(required=True)
