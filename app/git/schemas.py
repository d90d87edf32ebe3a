import re
from typing import Any, get_args

from marshmallow import Schema, fields, validate

from app.fields import Flag, PageQuery, Text, described, page_of
from app.files.schemas import sensitivity_field
from sandboxd.protocol import git

_NAME_AND_EMAIL = re.compile(r"([^<>]*)<([^<>]*)>\s*")


def _revision(about: str) -> fields.String:
    error = "Must be a branch, a tag or a commit id, which `~N` or `^` may follow."
    return fields.String(
        validate=validate.Regexp(git.REVISION, error=error), metadata=described(about)
    )


def _person() -> Text:
    error = "Must be one line, without < or >."
    return Text(min_length=1, required=True, validate=validate.Regexp(git.PERSON, error=error))


def _change(about: str) -> fields.String:
    metadata = {"enum": [*get_args(git.Change), None], **described(about)}
    return fields.String(required=True, allow_none=True, metadata=metadata)


class GitFileSchema(Schema):
    path = fields.String(required=True)
    staged = _change("The index against HEAD.")
    unstaged = _change("The file against the index.")
    conflicted = fields.Boolean(required=True)
    old_path = fields.String(allow_none=True, metadata=described("Before it was renamed."))


class GitStatusSchema(Schema):
    repository = fields.Boolean(required=True, metadata=described("False until git/init."))
    branch = fields.String(allow_none=True, metadata=described("Null on a detached head."))
    head = fields.String(allow_none=True, metadata=described("Null before the first commit."))
    operation = fields.String(
        allow_none=True,
        metadata={"enum": [*get_args(git.Operation), None], **described("What is under way.")},
    )
    branches = fields.List(fields.String(), required=True)
    branches_truncated = fields.Boolean(required=True)
    files = fields.List(fields.Nested(GitFileSchema), required=True)
    files_truncated = fields.Boolean(required=True)


class LogQuery(PageQuery):
    ref = _revision("Where the history starts. Default: HEAD.")
    path = fields.String(metadata=described("Only commits that changed this file or folder."))


class GitAuthorSchema(Schema):
    name = _person()
    email = _person()


class GitCommitSchema(Schema):
    commit_id = fields.String(required=True)
    parents = fields.List(fields.String(), required=True)
    author = fields.Nested(GitAuthorSchema, required=True)
    authored_at = fields.String(required=True)
    subject = fields.String(required=True)
    message = fields.String(required=True)
    message_truncated = fields.Boolean(required=True)
    sensitivity = sensitivity_field()


GitLogSchema = page_of(GitCommitSchema)


class DiffQuery(Schema):
    base = _revision("Compare with this commit. Default: the index; HEAD if staged or a patch.")
    staged = fields.Boolean(metadata=described("Show the index, not the files."))
    commit = _revision("Show this commit, against `base` or else its first parent.")
    path = fields.String(metadata=described("Only this file or folder."))
    format = fields.String(
        validate=validate.OneOf(["json", "patch"]),
        metadata=described("`patch`: exact bytes for `git apply`, binary files included."),
    )


class GitDiffSchema(Schema):
    diff = fields.String(required=True)
    truncated = fields.Boolean(required=True, metadata=described("It was cut at max_read_bytes."))
    lossy = fields.Boolean(metadata=described("Bytes that are not UTF-8 were replaced."))
    nested_repositories = fields.List(
        fields.String(), metadata=described("Untracked repositories, whose files are left out.")
    )
    sensitivity = sensitivity_field()


class GitInitSchema(Schema):
    pass


class GitPathsSchema(Schema):
    paths = fields.List(
        fields.String(validate=validate.Length(min=1, error="Is empty. `.` means everything.")),
        required=True,
        validate=validate.Length(1, git.MAX_PATHS),
        metadata=described("Files or folders, taken literally. `.` is everything."),
    )


class _Author(fields.Nested):
    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(value, str) and (parts := _NAME_AND_EMAIL.fullmatch(value)):
            value = {"name": parts[1], "email": parts[2]}
        if not isinstance(value, dict):
            raise self.make_error("type")
        return super()._deserialize(value, *args, **kwargs)


class NewGitCommitSchema(Schema):
    message = Text(git.MAX_MESSAGE_CHARACTERS, min_length=1, required=True)
    author = _Author(
        GitAuthorSchema,
        allow_none=True,
        error_messages={"type": "Must be `Name <address>`, or an object with name and email."},
        metadata=described("Also as the string `Name <address>`. Default: Paddock reviewer."),
    )


class GitSwitchSchema(Schema):
    branch = Text(
        required=True, validate=validate.Regexp(git.BRANCH, error="Is not a branch's name.")
    )
    create = Flag(load_default=False, metadata=described("Make it, at the present commit."))
