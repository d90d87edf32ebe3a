from app.auth.caller import Scope
from app.commands import service
from app.commands.schemas import CodeExecSchema, CommandResultSchema, ShellExecSchema
from app.tools.tool import Tool

_AFTERWARDS = (
    "It starts in the workspace's root. Only the workspace's files last: when it ends, whatever it "
    "left running is killed and /tmp is emptied. Use job_start for a server or a long build."
)

TOOLS = [
    Tool(
        "shell_exec",
        f"Run a POSIX sh command in a sandbox and return its exit code and output. {_AFTERWARDS}",
        Scope.EXECUTE,
        ShellExecSchema(),
        CommandResultSchema,
        lambda call, command, **options: service.run(call, command, "shell", **options),
    ),
    Tool(
        "code_exec",
        f"Run Python code in a sandbox and return what it prints. {_AFTERWARDS}",
        Scope.EXECUTE,
        CodeExecSchema(),
        CommandResultSchema,
        lambda call, code, **options: service.run(call, code, "python", **options),
    ),
]
