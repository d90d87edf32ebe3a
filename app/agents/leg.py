"""The agent loop. A leg is a worker's stretch of a run: until it ends, waits or delegates."""

import logging
from typing import Any

import msgspec

from app import db
from app.agents import access, briefs, conversation, definitions, jobs, toolbox
from app.agents.family import failure
from app.agents.journal import Journal, Overtaken, Superseded, is_outage, patiently
from app.agents.masking import denies
from app.agents.models import OPEN, RunStatus, StepStatus
from app.answers import model
from app.answers.modes import DELEGATE
from app.audit import service as audit
from app.audit.actions import Action
from app.auth.caller import Caller
from app.errors import ApiError, Forbidden, TooLarge
from app.models import new_id
from app.snapshots import auto
from app.tools import registry
from app.tools.tool import Call
from app.workspaces.workspace import Workspace

log = logging.getLogger(__name__)

MAX_DELEGATED = 50
MAX_RUN_CHARACTERS = 32_000_000
_MODEL_RETRIES = 2
_UNKNOWN = failure(
    "outcome_unknown",
    "The service was interrupted during this call. It may have run in full, in part or not at "
    "all, and was not run again. Check its effects before you repeat it.",
)


class Leg:
    def __init__(self, tenant_id: str, run_id: str, number: int) -> None:
        self._journal = Journal(tenant_id, run_id, number)
        self._loaded = self._masking = False
        self.in_tool = False

    def advance(self) -> bool:
        """Take the run's next step, whichever that is by now. Returns whether the leg goes on."""
        try:
            return patiently(self._advance_or_fail)
        except Superseded:
            return False

    @property
    def between_replies(self) -> bool:
        return self._loaded and not (self._talk.unanswered or self._talk.answer)

    def _advance_or_fail(self) -> bool:
        loaded, self._loaded = self._loaded, False  # After any fault, trust only what is stored.
        try:
            grant = self._journal.grant()
            caller, workspace = access.acting_under(self._journal.tenant_id, grant)
            if not loaded or self._masking != denies(workspace):
                self._load(workspace)
            goes_on = self._step(caller, workspace)
        except Overtaken:
            return True
        except Exception as error:
            if isinstance(error, Superseded) or is_outage(error):
                raise
            return self._end(RunStatus.FAILED, error=_explained(error)["error"])
        self._loaded = True
        return goes_on

    def _load(self, workspace: Workspace | None) -> None:
        run = self._run = self._journal.run()
        self._brief = msgspec.convert(run.brief, briefs.Brief)
        self._talk = conversation.Conversation(self._brief, workspace)
        self._masking = denies(workspace)
        self._open: db.Row | None = None
        steps = self._journal.begin(run)
        since = [step for step in steps if step.number > run.counted_from]
        self._asked = sum(step.type == "model" for step in since)
        for step in steps:
            if step.status in OPEN:
                self._open = step
            else:
                self._talk.add(step.type, step.data)
        if workspace and not since and not run.parent_id:
            auto.before_start(workspace)

    def _step(self, caller: Caller, workspace: Workspace | None) -> bool:
        if step := self._open:
            self._open = None
            self._take_up(workspace, step)
        elif self._talk.size > MAX_RUN_CHARACTERS:
            message = f"The run's steps hold over {MAX_RUN_CHARACTERS} characters. Start a new run."
            raise TooLarge(message)
        elif self._talk.unanswered:
            return self._answer_call(caller, workspace)
        elif self._talk.answer:
            return self._conclude(self._talk.answer)
        else:
            self._ask_model(caller, workspace)
        return True

    def _ask_model(self, caller: Caller, workspace: Workspace | None) -> None:
        if self._asked >= (most := self._brief.max_steps):
            message = f"The run reached its max_steps ({most}). Resume it for as many again."
            raise ApiError(message, "max_steps_reached")
        tools = toolbox.offer(self._brief, caller, workspace)
        data = conversation.step_data(model.complete(self._talk.messages, tools, _MODEL_RETRIES))
        self._journal.append("model", StepStatus.COMPLETED, data)
        self._talk.add("model", data)
        self._asked += 1

    def _conclude(self, answer: dict[str, Any]) -> bool:
        if not answer["truncated"]:
            return self._end(RunStatus.COMPLETED, output=answer["content"])
        message = "The model's answer was cut off. Restore a checkpoint, or ask for less."
        return self._end(
            RunStatus.FAILED, answer["content"], failure("model_cut_off", message)["error"]
        )

    def _answer_call(self, caller: Caller, workspace: Workspace | None) -> bool:
        call = self._talk.unanswered[0]
        name = call["name"]
        data = {"call_id": call["id"], "name": name, "arguments": call["arguments"]}
        try:
            toolbox.check(self._brief, workspace, name, call["arguments"])
            if name == DELEGATE:
                return self._delegate(caller, workspace, data)
        except ApiError as error:
            if is_outage(error):
                raise
            audit.record_error(caller, error, "agent tool call", self._run.workspace_id, False)
            self._record(StepStatus.FAILED, data | error.body())
            return True
        assert workspace
        if toolbox.needs_approval(self._brief, name):
            with self._journal.family() as (members, _):
                self._journal.append("tool", StepStatus.AWAITING, data, self._last_call, members)
                for run in members.chain():
                    members.move(run, RunStatus.AWAITING)
            return False
        if registry.all_tools()[name].read_only:  # Harmless to repeat, so one write is enough.
            self._record(*self._use_tool(workspace, data))
        else:
            step_id = self._journal.append("tool", StepStatus.RUNNING, data, self._last_call)
            self._carry_out(workspace, step_id, data)
        return True

    def _take_up(self, workspace: Workspace | None, step: db.Row) -> None:
        """A call that was left open: just approved, or begun by a worker that is gone."""
        assert workspace
        if step.status == StepStatus.APPROVED:
            self._journal.change(step.id, StepStatus.APPROVED, StepStatus.RUNNING, step.data)
            self._carry_out(workspace, step.id, step.data)
        else:
            self._settle(step.id, StepStatus.UNKNOWN, step.data | _UNKNOWN)

    def _carry_out(self, workspace: Workspace, step_id: str, data: dict[str, Any]) -> None:
        self.in_tool = True
        try:
            self._settle(step_id, *self._use_tool(workspace, data))
        finally:
            self.in_tool = False
        if data["name"] == jobs.START and self._is_superseded():
            jobs.stop_all(self._run)  # The cancellation came too early to see this one.

    def _use_tool(self, workspace: Workspace, data: dict[str, Any]) -> tuple[StepStatus, Any]:
        use = Call(workspace, for_model=True, cancelled=self._is_superseded)
        try:
            result = registry.call(use, data["name"], data["arguments"])
        except Exception as error:
            return StepStatus.FAILED, data | _explained(error)
        return StepStatus.COMPLETED, data | {"result": msgspec.to_builtins(result)}

    def _delegate(self, caller: Caller, workspace: Workspace | None, data: dict[str, Any]) -> bool:
        agent = definitions.find(caller, data["arguments"]["agent_id"])
        brief = briefs.settle(agent, workspace, data["arguments"]["input"], self._brief)
        child_id = new_id()
        with self._journal.family() as (members, run):
            if len(members.members()) > MAX_DELEGATED:
                message = f"A run delegates at most {MAX_DELEGATED} times in all. Do it yourself."
                raise Forbidden(message, "delegation_limit")
            detail = {"run_id": child_id, "agent_id": agent.id, "parent_run_id": run.id}
            audit.record(
                caller, Action.RUN_START, run.workspace_id, within=members.connection, **detail
            )
            data = data | {"delegated_run_id": child_id}
            self._journal.append("tool", StepStatus.RUNNING, data, self._last_call, members)
            members.move(run, RunStatus.RUNNING)
            # It works where its parent does, whichever workspace its agent names.
            members.add(
                caller, agent, brief, child_id, workspace_id=run.workspace_id, parent_id=run.id
            )
        return False

    @property
    def _last_call(self) -> bool:
        return len(self._talk.unanswered) == 1

    def _record(self, status: StepStatus, data: dict[str, Any]) -> None:
        self._journal.append("tool", status, data, self._last_call)
        self._talk.add("tool", data)

    def _settle(self, step_id: str, status: StepStatus, data: dict[str, Any]) -> None:
        self._journal.change(step_id, StepStatus.RUNNING, status, data)
        self._talk.add("tool", data)

    def _end(self, status: RunStatus, output: str | None = None, error: Any = None) -> bool:
        with self._journal.family() as (members, run):
            members.end(run, status, output, error)
        return False

    def _is_superseded(self) -> bool:
        try:
            self._journal.grant()
        except (Superseded, ApiError) as error:
            return not is_outage(error)
        return False


def _explained(error: Exception) -> dict[str, Any]:
    if not isinstance(error, ApiError):
        log.error("a run's step failed", exc_info=error)
        error = ApiError("The service failed. The worker's log has the cause.")
    return error.body()
