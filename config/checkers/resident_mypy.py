"""Runs a project's own mypy. Each line of input gets one line back.

A request names one of three roles:

- `command` runs mypy's command, with its cache.
- `daemon` asks mypy's daemon, which is quick, but misses what many changes to a class do to other files, such as a new
  member of an enum. So it answers only while nothing but bodies, plain functions and imports differ from the files
  that it started with. It starts in the background after the first such edit.
- `guess` asks the daemon whatever has changed. Its errors are only told early.
"""

from __future__ import annotations

import ast
import functools
import hashlib
import json
import os
import queue
import re
import subprocess
import sys
import threading
import time
from typing import Any, Iterator

import mypy.main
import mypy.version

MARK = "sextant-answer "
NICENESS = 5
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
SETTING_COMMENT = re.compile(rb"#\s*(?:mypy:|type:\s*(?!\s|ignore)).*")
IGNORE = re.compile(rb"#\s*type:\s*ignore")
UNUSED_IGNORE = re.compile(r"^(.+?):\d+(?::\d+)?: error: .*\[unused-ignore\]$", re.MULTILINE)

outlines: dict[str, tuple[tuple[int, int, int], str]] = {}


def describe(body: list[ast.stmt], is_of_a_class: bool = False) -> Iterator[str]:
    """All of these statements but what the daemon is known to follow."""
    for node in body:
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            returns = ast.dump(node.returns) if node.returns else ""
            is_special = node.decorator_list or node.name.startswith("__") or re.search("TypeGuard|TypeIs", returns)
            if is_of_a_class or is_special:
                head = [node.args, *node.decorator_list, *getattr(node, "type_params", [])]
                yield from (type(node).__name__, node.name, returns, *map(ast.dump, head))
            for inner in ast.walk(node):
                if isinstance(inner, ast.AnnAssign) and isinstance(inner.target, ast.Attribute):
                    yield from map(ast.dump, (inner.target, inner.annotation))
        elif isinstance(node, ast.ClassDef):
            head = [*node.bases, *node.keywords, *node.decorator_list, *getattr(node, "type_params", [])]
            yield from (node.name, *map(ast.dump, head), *describe(node.body, True), "end")
        elif isinstance(node, ast.If):
            branches = [describe(branch, is_of_a_class) for branch in (node.body, node.orelse)]
            yield from (ast.dump(node.test), *branches[0], "else", *branches[1], "end")
        elif isinstance(node, (ast.Import, ast.ImportFrom)):
            if any(alias.name == "*" or alias.asname for alias in node.names):
                yield ast.dump(node)
        elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
            yield ast.dump(node)


def stamp_of(path: str) -> tuple[int, int, int]:
    stat = os.stat(path)
    return (stat.st_ino, stat.st_size, stat.st_ctime_ns)


def outline_of(path: str) -> str:
    stamp = stamp_of(path)
    if outlines.get(path, (None,))[0] != stamp:
        with open(path, "rb") as file:
            text = file.read()
        try:
            parts = [*describe(ast.parse(text).body), *SETTING_COMMENT.findall(text)]
        except (SyntaxError, ValueError, RecursionError):
            parts = [text]
        outlines[path] = (stamp, hashlib.sha256(repr(parts).encode()).hexdigest())
    return outlines[path][1]


def targets_with_ignores(module: str, path: str) -> set[str]:
    """The functions that have an ignore comment, and the module if it has one elsewhere."""
    with open(path, "rb") as file:
        text = file.read()
    lines = {number for number, line in enumerate(text.splitlines(), 1) if IGNORE.search(line)}
    targets = set()
    waiting: list[tuple[str, ast.AST]] = [(module, ast.parse(text))] if lines else []
    while waiting:
        owner, node = waiting.pop()
        for inner in ast.iter_child_nodes(node):
            if isinstance(inner, (ast.FunctionDef, ast.AsyncFunctionDef)):
                if any(inner.lineno <= line <= (inner.end_lineno or line) for line in lines):
                    targets.add(f"{owner}.{inner.name}")
                    lines = {line for line in lines if not inner.lineno <= line <= (inner.end_lineno or line)}
            else:
                waiting.append((f"{owner}.{inner.name}" if isinstance(inner, ast.ClassDef) else owner, inner))
    return targets | ({module} if lines else set())


@functools.lru_cache(maxsize=10_000)
def joins_classes(path: str, _stamp: object) -> bool:
    """Whether it has a class with several bases."""
    with open(path, "rb") as file:
        return any(isinstance(node, ast.ClassDef) and len(node.bases) > 1 for node in ast.walk(ast.parse(file.read())))


def judges_ignores_once(options: Any) -> bool:
    """Whether these options of a module ask for errors that a daemon before version 2 may give only as it starts."""
    asks = options.warn_unused_ignores or any("ignore" in code.code for code in options.enabled_error_codes)
    return bool(asks) and int(mypy.version.__version__.split(".")[0]) < 2


def not_followed_into(manager: Any, changed: list[tuple[str, str]], own: dict[str, str]) -> set[str]:
    """The other files in which these changes may have left an ignore comment unused, or made two bases disagree."""
    manager.update(changed, [])
    targets = set(manager.processed_targets)
    owners = {target.rsplit(".", depth)[0] for target in targets for depth in range(4)} - dict(changed).keys()
    is_warned = {name for name in owners & own.keys() if manager.graph[name].options.warn_unused_ignores}
    paths = {own[name] for name in is_warned if targets & targets_with_ignores(name, own[name])}
    # A method's body gives its class attributes, and their types follow from what it calls.
    if manager.blocking_error is None and any(trigger.startswith("<") for trigger in manager.triggered):
        paths.update(path for path in own.values() if os.path.exists(path) and joins_classes(path, stamp_of(path)))
    return set(map(os.path.abspath, paths))


def serve(arguments: list[str], status: str) -> None:
    """The daemon's own process."""
    from mypy.dmypy_server import Server

    server = Server(mypy.main.process_options(arguments)[1], status)
    own: dict[str, str] = {}
    stamps: dict[str, tuple[int, int, int]] = {}
    for line in sys.stdin:
        began, is_exact = time.time(), line.strip() != "guess"
        sources = mypy.main.process_options(arguments)[0]
        changed = [(name, path) for name, path in own.items() if os.path.exists(path) and stamps[path] != stamp_of(path)]
        stamps.update((path, stamp_of(path)) for _, path in changed)
        doubted = not_followed_into(server.fine_grained_manager, changed, own) if changed and is_exact else set()
        # It would analyse the trees of those files a second time, and find each name defined twice.
        server.flush_caches()
        result = server.check(list(sources), export_types=False, is_tty=False, terminal_width=10_000)
        output, manager = result["out"] + result["err"], server.fine_grained_manager
        if manager is None or manager.blocking_error is not None:
            print(MARK + "null", flush=True)
            continue
        is_whole = not any(judges_ignores_once(manager.graph[name].options) for name in own if name in manager.graph)
        modules = [(name, state.path) for name, state in manager.graph.items() if state.path]
        own = {name: path for name, path in modules if not {"site-packages", "typeshed"} & set(path.split(os.sep))}
        # A file that it meets for the first time may have changed while it was being read.
        stamps = {
            path: stamps.get(path) or (stamp_of(path) if os.path.getmtime(path) < began else (0, 0, 0))
            for path in own.values()
        }
        # It loses track of the ignore comments in a file of which it checks only a part.
        doubted.update(UNUSED_IGNORE.findall(output))
        if doubted and is_exact and is_whole:
            whole = [(name, path) for name, path in modules if os.path.abspath(path) in doubted]
            output = "\n".join(manager.update(whole, []))
            server.flush_caches()
        print(MARK + json.dumps([output, modules, is_whole]), flush=True)


class Daemon:
    def __init__(self, outline: object, arguments: list[str], cache: str) -> None:
        # The outline becomes None once the daemon may have read files with another one.
        self.outline: object = outline
        self.arguments, self.has_started, self.has_failed = arguments, False, False
        self.answers: queue.Queue[Any] = queue.Queue()
        command = [sys.executable, __file__, os.path.join(cache, "status"), *arguments]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        threading.Thread(target=self.listen, daemon=True).start()
        self.send()

    def listen(self) -> None:
        assert self.process.stdout
        with open(self.process.stdout.fileno(), encoding="utf-8", errors="replace", closefd=False) as lines:
            for line in lines:
                if MARK in line:
                    self.answers.put(json.loads(line.split(MARK, 1)[1]))
        self.answers.put(None)

    def send(self) -> None:
        assert self.process.stdin
        try:
            self.process.stdin.write(b"guess\n" if self.outline is None else b"\n")
        except OSError:
            self.answers.put(None)

    def is_ready(self) -> bool:
        if not self.has_started and not self.answers.empty():
            self.has_started, self.has_failed = True, self.answers.get() is None
        self.has_failed = self.has_failed or self.process.poll() is not None
        return self.has_started and not self.has_failed

    def ask(self, outline: object) -> Any:
        """Its output, its modules and whether that is all. None while it starts, has failed or meets bad syntax."""
        if not self.is_ready():
            return None
        if outline != self.outline:
            self.outline = None
        self.send()
        answer = self.answers.get()
        if answer is None:
            self.outline = None
        return answer

    def end(self) -> None:
        self.process.kill()
        self.process.wait()


def ask_command(arguments: list[str], cache: str) -> tuple[str, bool]:
    command = [sys.executable, "-m", "mypy", "--cache-dir", cache, *arguments]
    # It gives way to the daemon and the language server, which find the first errors meanwhile.
    if hasattr(os, "nice") and os.nice(0) < NICENESS:
        os.nice(NICENESS)
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", check=False)
    if done.returncode not in (0, 1, 2) or "INTERNAL ERROR" in done.stderr:
        sys.exit(done.stderr)
    return done.stdout + done.stderr, done.returncode == 2


def without_place(line: str, directory: str) -> str:
    return re.sub(r":\d+", "", line.replace(directory, ""))


def read_confirmed(path: str) -> set[str]:
    try:
        with open(path, encoding="utf-8") as file:
            return set(file.read().splitlines())
    except OSError:
        return set()


class Checker:
    def __init__(self) -> None:
        self.daemon: Daemon | None = None
        # It starts while the other goes on guessing.
        self.successor: Daemon | None = None
        self.last_outline: object = None
        self.settings: tuple[object, list[str], list[Any], Any] | None = None

    def read_settings(self, request: dict[str, Any]) -> tuple[list[str], list[Any], Any]:
        """The targets are only for settings that name none."""
        if self.settings is None or self.settings[0] != request["shape"]:
            _, own = mypy.main.process_options(FORMAT, require_targets=False)
            names_own = own.files or getattr(own, "packages", None) or getattr(own, "modules", None)
            arguments = FORMAT if names_own else [*FORMAT, *request["targets"]]
            self.settings = (request["shape"], arguments, *mypy.main.process_options(arguments))
        return self.settings[1:]

    def answer(self, request: dict[str, Any]) -> dict[str, Any] | None:
        os.chdir(request["directory"])
        arguments, sources, options = self.read_settings(request)
        if request["role"] == "command":
            output, is_stopped = ask_command(arguments, request["cache"])
            with open(request["confirmed"], "w", encoding="utf-8") as file:
                file.writelines(without_place(line, request["directory"]) + "\n" for line in output.splitlines())
            modules = [(source.module, source.path) for source in sources if source.path]
            return {"output": output, "isStopped": is_stopped, **coverage(sources, modules, options)}
        has_daemon_mode = options.follow_imports != "silent" and not options.report_dirs
        if request["role"] == "daemon" and judges_ignores_once(options):
            return None
        answer = self.ask_daemon(request, arguments) if has_daemon_mode else None
        if answer is None:
            return None
        # The daemon always infers partial types locally.
        doubted = ["[unused-ignore]", "[import"] + ([] if options.local_partial_types else ["[var-annotated]"])
        lines, confirmed = answer[0].splitlines(), read_confirmed(request["confirmed"])
        believed = [
            line
            for line in lines
            if without_place(line, request["directory"]) in confirmed or not any(code in line for code in doubted)
        ]
        if (believed != lines or not answer[2]) and request["role"] != "guess":
            return None
        return {"output": "\n".join(believed), "isStopped": False, **coverage(sources, answer[1], options)}

    def ask_daemon(self, request: dict[str, Any], arguments: list[str]) -> Any:
        outline = (request["shape"], [outline_of(path) for path in request["files"] if os.path.isfile(path)])
        self.retire_daemons(outline, arguments)
        if request["role"] == "guess":
            self.daemon = self.daemon or Daemon(outline, arguments, request["cache"])
            return self.daemon.ask(outline)
        is_at_rest, self.last_outline = outline == self.last_outline, outline
        if self.daemon and self.daemon.outline == outline:
            return self.daemon.ask(outline)
        if is_at_rest and not self.daemon:
            self.daemon = Daemon(outline, arguments, request["cache"])
        elif is_at_rest and not self.successor and self.daemon and self.daemon.is_ready():
            self.successor = Daemon(outline, arguments, request["cache"])
        return None

    def retire_daemons(self, outline: object, arguments: list[str]) -> None:
        if self.successor and self.successor.is_ready():
            self.daemon, self.successor = self.successor, self.daemon
        elif self.successor and self.successor.outline == outline and not self.successor.has_failed:
            return
        if self.successor:
            self.successor.end()
            self.successor = None
        if self.daemon and not self.daemon.is_ready() and self.daemon.outline != outline:
            # It may be reading these very files.
            self.daemon.outline = None
        if self.daemon and (self.daemon.has_failed or self.daemon.arguments != arguments):
            self.daemon.end()
            self.daemon = None


def coverage(sources: list[Any], modules: list[tuple[str, str]], options: Any) -> dict[str, list[str]]:
    named = {source.module for source in sources}
    reports_on_followed = options.follow_imports == "normal"
    checked, untyped = [], []
    for name, path in modules:
        own = options.clone_for_module(name)
        if not own.ignore_errors and (name in named or (reports_on_followed and own.follow_imports == "normal")):
            checked.append(os.path.abspath(path))
            if not own.check_untyped_defs:
                untyped.append(os.path.abspath(path))
    return {"reads": [os.path.abspath(path) for _, path in modules], "checked": checked, "untyped": untyped}


if len(sys.argv) > 1:
    serve(sys.argv[2:], sys.argv[1])
else:
    checker = Checker()
    for request_line in sys.stdin.buffer:
        print(MARK + json.dumps(checker.answer(json.loads(request_line))), flush=True)
