// The promise, on each real server: every caller and no wrong place, cold, after shell edits and after a kill.

import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { addCaller, generate, marked, places, projects } from "./support/projects.mjs";
import { sandbox } from "./support/sandbox.mjs";

for (const [name, project] of Object.entries(projects)) {
  test(name, async (t) => {
    const box = sandbox(t);
    generate(box, project);
    const symbol = project.symbol ?? "settle";
    const job = (index) => `${project.callers}/job${index}.${project.extension}`;
    const query = async (...args) => {
      const { json } = await box.sextant("query", ...args, "--timeout", "150", "--json");
      assert.equal(json.status, "complete", JSON.stringify(json, null, 1));
      return json;
    };
    const server = async () => (await box.sextant("status", "--json")).json.servers[0];
    const findsEveryCaller = async () => {
      const references = await query("findReferences", "-f", project.definition, "-s", symbol);
      assert.deepEqual(places(box, references.results), marked(box, project, /(CALL|REF)$/));
      assert.equal(references.results.find((item) => item.path.includes("job"))?.text.includes(symbol), true);
      const calls = await query("incomingCalls", "-f", project.definition, "-s", symbol);
      assert.deepEqual(places(box, calls.results), marked(box, project, /CALL$/));
      assert.equal(calls.results.find((item) => item.path === box.path(job(0))).container, "job0");
      const definition = await query("goToDefinition", "-f", job(0), "-s", symbol, "-F", `${symbol}(1)`);
      const defined = marked(box, project, /REF$/).filter((place) => place.startsWith(project.definition));
      assert.deepEqual(places(box, definition.results), defined);
    };

    await t.test("cold", findsEveryCaller);

    await t.test("straight after files are edited, added, deleted and renamed", async () => {
      const { pid } = await server();
      const blankLines = (file) => box.write({ [file]: `\n\n${box.read(file)}` });
      blankLines(job(0));
      blankLines(project.definition);
      addCaller(box, project, "added");
      fs.rmSync(box.path(job(1)));
      fs.renameSync(box.path(job(2)), box.path(job(9)));
      project.link?.(box);
      await findsEveryCaller();
      assert.equal((await server()).pid, pid, "a change to source files never restarts the server");
    });

    await t.test("straight after a call is removed from a file that keeps its size and date", async () => {
      const { mtime } = fs.statSync(box.path(job(9)));
      const removed = box
        .read(job(9))
        .replace(/[\w.:]*settle\(1\).*CALL/i, (call) => "1".padEnd(call.length - 1) + (/;/.test(call) ? ";" : " "));
      box.write({ [job(9)]: removed });
      fs.utimesSync(box.path(job(9)), mtime, mtime);
      await findsEveryCaller();
    });

    await t.test("straight after the server is killed", async () => {
      process.kill((await server()).pid, "SIGKILL");
      await findsEveryCaller();
      assert.equal((await server()).restarts, 1);
    });

    await t.test("a name alone lists its candidates, and each one's fragment selects it", async () => {
      const { json } = await box.sextant("query", "hover", "-s", symbol, "--json");
      assert.deepEqual([json.status, json.notes[0].code, json.candidates.length], ["failed", "AMBIGUOUS_SYMBOL", 3]);
      for (const { path, fragment, line } of json.candidates) {
        const hover = await query("hover", "-f", path, "-s", symbol, "-F", fragment);
        assert.deepEqual([hover.target.line, hover.notes], [line, []]);
      }
      assert.equal((await query("hover", "-s", `ledger::${symbol}`)).target.path, box.path(project.definition));
      assert.match((await query("hover", "-s", `Dust.${symbol}`)).target.path, /decoy/);
      assert.equal((await query("workspaceSymbol", "-s", "ettl")).total, 3);
      assert.deepEqual(
        (await query("outgoingCalls", "-s", "job0")).results.map((item) => item.name),
        [symbol],
      );
    });

    await t.test("diagnostics are for the text on disk", async () => {
      const clean = box.read(project.definition);
      assert.equal((await query("diagnostics", "-f", project.definition)).total, 0);
      box.write({ [project.definition]: clean + project.broken });
      const [first] = (await query("diagnostics", "-f", project.definition)).results;
      assert.deepEqual([first?.severity, first?.line], ["error", clean.split("\n").length]);
      box.write({ [project.definition]: clean });
      assert.equal((await query("diagnostics", "-f", project.definition)).total, 0);
    });

    await t.test("diagnostics follow a change in another file", async () => {
      assert.equal((await query("diagnostics", "-f", job(0))).total, 0);
      for (const file of [project.definition, "include/ledger.h"].filter((file) => fs.existsSync(box.path(file)))) {
        box.write({ [file]: box.read(file).replace(/\((int )?amount[^)]*\)/, "()") });
      }
      assert.equal((await query("diagnostics", "-f", job(0))).results[0]?.severity, "error");
    });
  });
}
