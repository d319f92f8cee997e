"""Codex and Gemini CLI, each in a scratch home and a new repository that has annal's hooks."""

import json
import os
import subprocess
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

from model import Model


class Agent(ABC):
    name: str

    def __init__(self, folder: Path, model: Model) -> None:
        self.home, self.repository, self.model = folder / "home", folder / "shop", model
        self.environment = {"HOME": str(self.home), "PATH": os.environ["PATH"], "TERM": "dumb"}
        (self.home / f".{self.name}").mkdir(parents=True)
        self.repository.mkdir()
        self.run("git", "init", "--quiet", "--initial-branch", "main")
        self.run("annal", "setup", self.name, "--hooks")
        self.configure()

    @abstractmethod
    def configure(self) -> None:
        """Points it at the mock, turns off its calls home, and trusts what a user would."""

    @abstractmethod
    def command(self, prompt: str) -> list[str]: ...

    def run(self, *command: str) -> str:
        done = subprocess.run(
            command,
            cwd=self.repository,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=240,
        )
        if done.returncode != 0:
            raise RuntimeError(f"{command}: {done.stdout}{done.stderr}")
        return done.stdout

    def annal(self, *words: str) -> Any:
        return json.loads(self.run("annal", "--json", *words))

    def ask(self, prompt: str, answer: str, reads: str | None = None) -> list[str]:
        """One run of the agent. Returns the requests that the model got."""
        self.model.answer, self.model.reads, self.model.requests = answer, reads, []
        self.run(*self.command(prompt))
        return self.model.requests


class Codex(Agent):
    name = "codex"

    def configure(self) -> None:
        settings = {
            "model": "mock",
            "model_provider": "mock",
            "check_for_update_on_startup": False,
            "sandbox_mode": "danger-full-access",
            "analytics.enabled": False,
            "feedback.enabled": False,
            "otel.exporter": "none",
            "otel.metrics_exporter": "none",
            "features.apps": False,
            "features.plugins": False,
            "features.remote_plugin": False,
            "model_providers.mock.name": "mock",
            "model_providers.mock.base_url": f"{self.model.url}/v1",
            "model_providers.mock.wire_api": "responses",
            f'projects."{self.repository}".trust_level': "trusted",
        }
        self.write(settings)
        trust = {
            f'hooks.state."{it["key"]}".trusted_hash': it["currentHash"] for it in self.hooks()
        }
        self.write(settings | trust)

    def write(self, settings: dict[str, Any]) -> None:
        lines = (f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
        (self.home / ".codex/config.toml").write_text("".join(lines))

    def hooks(self) -> Any:
        """What `/hooks` would list."""
        calls = [
            ("initialize", {"clientInfo": {"name": "annal-tests", "version": "0"}}),
            ("hooks/list", {"cwds": [str(self.repository)]}),
        ]
        with subprocess.Popen(
            ["codex", "app-server"],
            cwd=self.repository,
            env=self.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as server:
            assert server.stdin
            assert server.stdout
            for number, (method, params) in enumerate(calls):
                call = {"id": number, "method": method, "params": params}
                print(json.dumps(call), file=server.stdin, flush=True)
                reply = next(it for it in map(json.loads, server.stdout) if it.get("id") == number)
            server.stdin.close()
        return reply["result"]["data"][0]["hooks"]

    def command(self, prompt: str) -> list[str]:
        return ["codex", "exec", "--json", prompt]


class Gemini(Agent):
    name = "gemini"

    def configure(self) -> None:
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        (self.home / ".gemini/settings.json").write_text(json.dumps(settings))
        self.environment |= {
            "GEMINI_API_KEY": "made-up",
            "GOOGLE_GEMINI_BASE_URL": self.model.url,
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
        }

    def command(self, prompt: str) -> list[str]:
        return ["gemini", "--model", "gemini-2.5-flash", "-o", "stream-json", "--prompt", prompt]
