// `node scripts.js SCENARIO`, with the checkpoints of workload.h.
"use strict";
const fs = require("fs");
const { Worker } = require("worker_threads");

const kept = [];

function checkpoint(...words) {
  fs.writeSync(1, words.join(" ") + "\n");
  fs.readSync(0, Buffer.alloc(1));
}

// Needs --expose-gc. Afterwards no page waits to be freed.
function settledSize() {
  for (let i = 0; i < 3; i++) gc();
  return require("v8").getHeapStatistics().total_physical_size;
}

function keepObjects(count) {
  for (let i = 0; i < count; i++) kept.push(new Array(4000).fill(i));
}

// Returns the stack, as V8 itself has it, if asked.
function keepBuffer(size, tells) {
  kept.push(new ArrayBuffer(size));
  return tells && new Error().stack;
}

class Store {
  get latest() {
    return keepBuffer(50001, true);
  }
}

function load(store) {
  return [store].map((each) => each.latest)[0];
}

function* pages(store) {
  yield load(store);
}

function first(size, tells) {
  const stack = keepBuffer(size, tells);
  return stack;
}

function second(size, tells) {
  const stack = keepBuffer(size, tells);
  return stack;
}

// Once optimised, it has all three of the others inlined.
function both(size, tells) {
  const one = first(size, tells);
  const other = second(2 * size, tells);
  return [one, other];
}

function tell(...stacks) {
  fs.writeFileSync("stacks.json", JSON.stringify(stacks));
}

const scenarios = {
  async frames() {
    await null;
    let stack;
    for (let i = 0; i < 10; i++) stack = pages(new Store()).next().value;
    tell(stack);
  },

  // Needs --allow-natives-syntax.
  inlined(tier) {
    const native = (name) => new Function("f", `return %${name}(f)`);
    [keepBuffer, first, second, both].forEach((each) => native("PrepareFunctionForOptimization")(each));
    for (let i = 0; i < 200; i++) both(1, true);
    native(tier)(both);
    both(1, true);
    checkpoint("optimised");
    tell(...both(50001, true));
  },

  heap(withWasm) {
    keepObjects(2000);
    kept.push(new Array(2000000).fill(1));
    // Pages of WebAssembly come from the same allocator, and are not V8's heap.
    if (withWasm) kept.push(new Uint8Array(new WebAssembly.Memory({ initial: 500 }).buffer).fill(1));
    checkpoint("filled", settledSize());
  },

  async worker() {
    const source = `globalThis.kept = Array.from({length: 2000}, () => new Array(4000).fill(1));
      require("worker_threads").parentPort.postMessage((${settledSize})());
      setInterval(() => {}, 1000);`;
    const worker = new Worker(source, { eval: true });
    const size = await new Promise((resolve) => worker.on("message", resolve));
    checkpoint("filled", size + settledSize());
    worker.terminate();
  },
};

Error.stackTraceLimit = 50;
checkpoint("ready");
Promise.resolve(scenarios[process.argv[2]](...process.argv.slice(3))).then(() => checkpoint("done"));
