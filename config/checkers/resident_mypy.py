"""Keeps a project's own mypy warm between checks, as its daemon does. Each line of input gets one line back."""

from __future__ import annotations

import inspect
import json
import os
import subprocess
import sys
import traceback
from typing import Any

import mypy.main
from mypy.dmypy_server import Server

FORMAT = [
    "--show-column-numbers",
    "--show-error-codes",
    "--show-absolute-path",
    "--hide-error-context",
    "--hide-error-end",
    "--no-pretty",
    "--no-color-output",
    "--no-error-summary",
]

server: Server | None = None


def arguments_for(targets: list[str]) -> list[str]:
    """The targets are only for settings that name none."""
    sources, options = mypy.main.process_options(FORMAT, require_targets=False)
    names_own = sources or options.files or getattr(options, "packages", None) or getattr(options, "modules", None)
    return FORMAT if names_own else [*FORMAT, *targets]


def ask_daemon(sources: list[Any], options: Any, cache: str) -> tuple[str, bool, list[tuple[str, str]]]:
    """Its output, whether an error stopped it, and each module with its path."""
    global server
    server = server or Server(options, os.path.join(cache, "status"))
    wanted = inspect.signature(server.check).parameters
    given = {"export_types": False, "is_tty": False, "terminal_width": 10_000}
    result = server.check(list(sources), **{name: value for name, value in given.items() if name in wanted})
    manager = server.fine_grained_manager
    modules = [(name, state.path) for name, state in manager.graph.items() if state.path] if manager else []
    return result["out"] + result["err"], manager is None or manager.blocking_error is not None, modules


def ask_command(arguments: list[str], cache: str) -> tuple[str, bool]:
    command = [sys.executable, "-m", "mypy", "--cache-dir", cache, *arguments]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", check=False)
    if done.returncode not in (0, 1, 2) or "INTERNAL ERROR" in done.stderr:
        sys.exit(done.stderr)
    return done.stdout + done.stderr, done.returncode == 2


def answer(request: dict[str, Any]) -> dict[str, Any]:
    global server
    os.chdir(request["directory"])
    arguments = arguments_for(request["targets"])
    sources, options = mypy.main.process_options(arguments)
    modules = [(source.module, source.path) for source in sources if source.path]
    output, is_stopped = None, False
    if options.follow_imports != "silent" and not options.report_dirs:
        try:
            _, own_options = mypy.main.process_options(arguments)
            output, is_stopped, followed = ask_daemon(sources, own_options, request["cache"])
            modules = followed or modules
        except (Exception, SystemExit):
            traceback.print_exc()
            server = None
    # The daemon always infers partial types locally, and after an edit it can lose track of ignore comments.
    doubted = ["[unused-ignore]"] + ([] if options.local_partial_types else ["[var-annotated]"])
    if output is None or any(code in output for code in doubted):
        output, is_stopped = ask_command(arguments, request["cache"])
    named = {source.module for source in sources}
    reports_on_followed = options.follow_imports == "normal"
    checked, untyped = [], []
    for name, path in modules:
        own = options.clone_for_module(name)
        if not own.ignore_errors and (name in named or (reports_on_followed and own.follow_imports == "normal")):
            checked.append(os.path.abspath(path))
            if not own.check_untyped_defs:
                untyped.append(os.path.abspath(path))
    reads = [os.path.abspath(path) for _, path in modules]
    return {"output": output, "isStopped": is_stopped, "reads": reads, "checked": checked, "untyped": untyped}


for line in sys.stdin.buffer:
    print("sextant-answer", json.dumps(answer(json.loads(line))), flush=True)
