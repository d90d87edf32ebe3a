"""An agent of the OpenAI Agents SDK, working in a workspace: python mcp_agent.py "TASK"."""

import asyncio
import sys
from os import environ

from agents import Agent, OpenAIChatCompletionsModel, RunConfig, Runner
from agents.mcp import MCPServerStreamableHttp
from openai import AsyncOpenAI


async def main(task: str) -> None:
    url = f"{environ['PADDOCK_URL']}/v1/workspaces/{environ['PADDOCK_WORKSPACE_ID']}/mcp"
    headers = {"Authorization": f"Bearer {environ['PADDOCK_API_KEY']}"}
    chat = AsyncOpenAI(base_url=environ["PADDOCK_MODEL_URL"], api_key=environ["PADDOCK_MODEL_KEY"])
    model = OpenAIChatCompletionsModel(environ["PADDOCK_MODEL"], chat)
    # A command may take two minutes, and the SDK waits five seconds unless told otherwise.
    async with MCPServerStreamableHttp(
        {"url": url, "headers": headers}, client_session_timeout_seconds=150
    ) as workspace:
        agent = Agent("Developer", model=model, mcp_servers=[workspace])
        result = await Runner.run(agent, task, run_config=RunConfig(tracing_disabled=True))
    print(result.final_output)


asyncio.run(main(sys.argv[1]))
