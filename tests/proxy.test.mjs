// The relay and its extensions, shared and unshared, against a scripted server.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { AGENT, Client, frame, peer, uriOf } from "./support/lsp.mjs";
import { sandbox, until } from "./support/sandbox.mjs";

for (const flags of [[], ["--no-share"]]) {
  const start = (box, habits = [], options = {}) => Client.start(box, [...flags, ...peer(...habits)], options);

  describe(flags.length ? "unshared" : "shared", () => {
    test("odd but legal messages keep their bytes and their order", async (t) => {
      const client = await start(sandbox(t), ["banner"], { params: { workspaceFolders: null } });
      assert.ok(client.greeting.result.capabilities.experimental.sextant);
      assert.equal(client.heard[0].params.message, "before the reply");
      const body = (id) => `{ "id" : ${id},"x":1.50,"method":"echo","params":{"s":"\\ud800é","n":1e400}}`;
      const bytes = Buffer.from(frame(body('"a"')).replace("\r\n", "\r\nContent-Type: application/json\r\n"));
      for (const byte of bytes) client.child.stdin.write(Buffer.of(byte));
      const { result } = await client.hears((message) => message.id === "a");
      assert.equal(result, body(JSON.parse(result).id));
      for (let number = 0; number < 200; number++) client.notify("custom/count", [number]);
      const { notifications } = await client.request("state");
      assert.deepEqual(
        notifications.slice(1).map(({ params }) => params[0]),
        [...Array(200).keys()],
      );
      assert.equal((await client.request("big", 20 << 20)).length, 20 << 20);
      assert.equal((await client.call("custom/unknown", null)).error.code, -32601);
      assert.equal(await client.leave(), 0);
    });

    test("a byte that is not UTF-8 reaches the server as one character", async (t) => {
      const client = await start(sandbox(t));
      const body = '{"id":"a","method":"echo","params":["caf\xe9"]}';
      client.child.stdin.write(Buffer.from(`Content-Length: ${body.length}\r\n\r\n${body}`, "latin1"));
      const { result } = await client.hears((message) => message.id === "a");
      assert.deepEqual(JSON.parse(result).params, ["caf\ufffd"]);
    });

    test("cancels and the server's own requests get through", async (t) => {
      const client = await start(sandbox(t));
      const hanging = client.call("hang", {}, "slow");
      client.notify("$/cancelRequest", { id: "slow" });
      assert.equal((await hanging).error.message, "cancelled by the server");
      client.answers["custom/question"] = { said: 42 };
      assert.deepEqual(await client.request("ask", { method: "custom/question" }), { said: 42 });
    });

    test("a symbol becomes a position in the client's unsaved text, in any request", async (t) => {
      const box = sandbox(t);
      box.write({ "a.x": "on disk\n", "b.x": "\ufeffmain\r\n  go(settle)\r\n" });
      const client = await start(box);
      client.edit(box.path("a.x"), "main\n😀 = settle(1)\nsettle(2)\n");
      const where = (file, more) =>
        client.call("custom/where", { textDocument: { uri: uriOf(box.path(file)) }, ...more });
      const { id, result } = await where("a.x", { symbol: "settle", fragment: "= settle(1)", extra: true });
      const position = { line: 1, character: 5 };
      assert.deepEqual(result.params, { textDocument: { uri: uriOf(box.path("a.x")) }, extra: true, position });
      assert.deepEqual(
        result.elsewhere.map((location) => location.sextant),
        [{ text: "main", container: null }, undefined],
      );
      const notice = client.heard[client.heard.findIndex((message) => message.id === id) - 1];
      assert.deepEqual([notice.method, notice.params], ["sextant/located", { id, position, warnings: [] }]);

      assert.deepEqual((await where("b.x", { symbol: "settle" })).result.params.position, { line: 1, character: 5 });
      assert.equal((await where("a.x", { symbol: "settle", position })).result.elsewhere[0].sextant, undefined);
      const { error } = await where("a.x", { symbol: "setle" });
      assert.deepEqual([error.code, error.data.code], [-32602, "NO_MATCHES"]);
      assert.match(error.data.suggestion, /`settle`/);
      assert.equal((await where("gone.x", { symbol: "a" })).error.data.code, "FILE_NOT_FOUND");

      const answer = await client.request("sextant/query", {
        operation: "hover",
        filePath: "a.x",
        symbol: "settle",
        fragment: "settle(2)",
      });
      assert.deepEqual([answer.notes.map((it) => it.code), answer.target.line], [["READINESS_UNKNOWN"], 3]);
      assert.match(answer.results[0].contents, /😀/);
      assert.equal((await client.call("sextant/query", { operation: "nothing" })).error.code, -32602);
    });

    test("a whole conversation can be sent at once", async (t) => {
      const box = sandbox(t);
      const textDocument = { uri: "untitled:a", languageId: "x", version: 1, text: "main(settle)" };
      const input = [
        { id: 0, method: "early" },
        { id: 1, method: "initialize", params: { capabilities: {} } },
        { method: "textDocument/didOpen", params: { textDocument } },
        "{broken",
        { id: 2, method: "textDocument/hover", params: { textDocument, symbol: "settle" } },
        { id: 3, method: "shutdown" },
        { method: "exit" },
      ];
      const client = new Client(box.spawn("sextant", ["proxy", ...flags, ...peer()]));
      client.child.stdin.end(input.map(frame).join(""));
      assert.deepEqual(await client.ended, [0, null]);
      const responses = client.heard.filter((message) => !message.method);
      const outcomes = responses.map(({ id, error, result }) => [id, error?.code ?? result?.position?.character]);
      assert.deepEqual(outcomes, [
        [0, -32002],
        [null, -32700],
        [1, undefined],
        [2, 5],
        [3, undefined],
      ]);
    });

    test("a server that is missing or dies at once is a clear error", async (t) => {
      const box = sandbox(t);
      const missing = await Client.start(box, [...flags, "--", "no-such-server"]);
      assert.match(missing.greeting.error.message, /`no-such-server` was not found/);
      assert.deepEqual(await missing.ended, [1, null]);
      assert.match((await start(box, ["stillborn"])).greeting.error.message, /exit status: 7.*out of cheese/s);
    });

    test("a broken frame from either side is an error on each waiting request", async (t) => {
      const client = await start(sandbox(t));
      for (const text of [frame("{not json"), "Content-Length: many\r\n\r\n", "Content-Length: 99999999999\r\n\r\n"]) {
        const replies = await Promise.all([client.call("hang"), client.call("raw", { text })]);
        for (const { error } of replies) assert.match(error.message, /broke the protocol/);
        assert.ok(await client.request("state"), "and the server is back");
      }
      const waiting = client.call("hang");
      client.child.stdin.write("Content-Length: -1\r\n\r\n");
      assert.match((await waiting).error.message, /the client broke the protocol/);
      assert.deepEqual(await client.ended, [1, null]);
    });

    test("a crashed server gets its state back, and a request that keeps killing it is refused", async (t) => {
      const box = sandbox(t);
      const client = await start(box);
      client.notify("workspace/didChangeConfiguration", { settings: { tabs: 3 } });
      client.edit(box.path("a.x"), "once");
      assert.equal((await client.hover(box.path("a.x"))).result.contents, "once");
      assert.deepEqual((await client.request("state")).notifications[1].params, { settings: { tabs: 3 } });
      assert.match((await client.call("crash")).error.message, /may or may not have been carried out.*cheese/s);

      client.edit(box.path("a.x"), "poison");
      assert.match((await client.hover(box.path("a.x"))).error.message, /crashed the server twice/);
      const { pid } = await client.request("state");
      assert.match((await client.hover(box.path("a.x"))).error.message, /refused/);
      client.edit(box.path("a.x"), "cured");
      assert.equal((await client.hover(box.path("a.x"))).result.contents, "cured");
      assert.equal((await client.request("state")).pid, pid);
    });

    test("a request that has streamed part of its result is not run again", async (t) => {
      const box = sandbox(t);
      const client = await start(box);
      client.edit(box.path("a.x"), "linger");
      const streaming = client.call("textDocument/hover", {
        textDocument: { uri: uriOf(box.path("a.x")) },
        partialResultToken: "part",
      });
      client.call("raw", { text: frame({ method: "$/progress", params: { token: "part", value: [1] } }) });
      await client.hears((message) => message.params?.token === "part");
      await client.call("crash");
      assert.match((await streaming).error.message, /cheese/);
    });

    test("a report without a version clears the diagnostics of version 0", async (t) => {
      const box = sandbox(t);
      const client = await start(box, ["silent"]);
      const uri = uriOf(box.path("a.x"));
      client.notify("textDocument/didOpen", { textDocument: { uri, languageId: "x", version: 0, text: "" } });
      for (const params of [{ version: 0, diagnostics: [{ message: "wrong" }] }, { diagnostics: [] }]) {
        client.call("raw", { text: frame({ method: "textDocument/publishDiagnostics", params: { uri, ...params } }) });
      }
      assert.equal((await client.hears((message) => message.params?.diagnostics?.length === 0)).params.uri, uri);
    });

    test("a flood on stderr holds nothing up", async (t) => {
      const client = await start(sandbox(t));
      assert.equal(await client.request("flood", 50), "flooded");
    });

    test("an agent's pull ends with the diagnostics of its own text, changed or not", async (t) => {
      const box = sandbox(t);
      const client = await start(box, [], { capabilities: AGENT });
      assert.ok(client.greeting.result.capabilities.diagnosticProvider);
      for (const text of ["wrong 1", "wrong 1", "right", "wrong 2"]) {
        box.write({ "a.x": text });
        client.edit(box.path("a.x"), text);
        const { items } = await client.request("textDocument/diagnostic", {
          textDocument: { uri: uriOf(box.path("a.x")) },
        });
        assert.deepEqual(
          items.map((item) => item.message),
          text === "right" ? [] : [text],
        );
      }
    });
  });
}

test("no child outlives an unshared proxy, however it ends", async (t) => {
  for (const end of [
    (child) => child.stdin.end(),
    (child) => child.kill("SIGTERM"),
    (child) => child.kill("SIGKILL"),
  ]) {
    const box = sandbox(t);
    const client = await Client.start(box, ["--no-share", ...peer("stubborn")]);
    const grandchild = await client.request("child");
    await until("the grandchild to run", () => box.processes().some(({ pid }) => pid === grandchild));
    end(client.child);
    await until("every process to end", () => box.processes().length === 0);
  }
});

test("only an unshared server hears of other position encodings", async (t) => {
  const box = sandbox(t);
  const capabilities = { general: { positionEncodings: ["utf-8"] } };
  const offered = async (flags) => {
    const client = await Client.start(box, [...flags, ...peer()], { capabilities });
    return (await client.request("state")).initialize.capabilities.general.positionEncodings;
  };
  assert.deepEqual([await offered([]), await offered(["--no-share"])], [undefined, ["utf-8"]]);
});

test("wrong usage exits with 2", async (t) => {
  const box = sandbox(t);
  for (const words of [
    ["proxy"],
    ["proxy", "clangdd"],
    ["proxy", "--", "a", "--"],
    ["query", "hover"],
    ["query", "nothing"],
  ]) {
    const { code, stdout } = await box.sextant(...words);
    assert.deepEqual([code, stdout], [2, ""], words.join(" "));
  }
});
