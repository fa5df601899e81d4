// Loaded by each Node.js program of a test. NODE_OPTIONS does not take these flags itself.
// A server that lives for seconds spends a third of its time on optimising, mostly by inlining, and on growing its heap.

const path = require("node:path");

// Changed flags void the code cache of Node.js's own modules, which costs the small scripted peers more than it saves.
if (path.dirname(process.argv[1] ?? "") !== __dirname) {
  require("node:v8").setFlagsFromString("--no-turbo-inlining --interrupt-budget=500000 --semi-space-growth-factor=16");
}
