from datetime import UTC, datetime

from marshmallow import Schema, fields, validate

from app.auth.caller import Scope
from app.fields import Text, described

_LATEST = datetime(9000, 1, 1, tzinfo=UTC)


class NewKeySchema(Schema):
    label = Text(min_length=1, required=True)
    scopes = fields.List(
        fields.String(validate=validate.OneOf([scope.value for scope in Scope])),
        required=True,
        validate=validate.Length(1, 64),
    )
    workspace_ids = fields.List(
        fields.String(), load_default=None, validate=validate.Length(max=256)
    )
    expires_at = fields.AwareDateTime(
        default_timezone=UTC, load_default=None, validate=validate.Range(max=_LATEST)
    )


class IssuedKeySchema(Schema):
    key_id = fields.String(required=True)
    key = fields.String(required=True, metadata=described("Shown this once."))


class KeySchema(Schema):
    key_id = fields.String(attribute="id", required=True)
    label = fields.String(required=True)
    scopes = fields.List(fields.String(), required=True)
    workspace_ids = fields.List(fields.String(), allow_none=True)
    created_at = fields.DateTime(required=True)
    expires_at = fields.DateTime(allow_none=True)


class TenantSchema(Schema):
    tenant_id = fields.String(attribute="id", required=True)
    name = fields.String(required=True)


class SignInSchema(Schema):
    key_id = fields.String(required=True)
    scopes = fields.List(fields.String(), metadata=described("With all that they imply."))
    workspace_ids = fields.List(fields.String(), allow_none=True)
    tenants = fields.List(fields.Nested(TenantSchema), required=True)
    csrf_token = fields.String(allow_none=True)
