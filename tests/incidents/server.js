// `node server.js buffers|closures|healthy HASTY`: a web server that is its own client. It gets 50
// requests a second, after HASTY that come fast, keep little, and have its code optimised.
"use strict";
const http = require("http");

const mode = process.argv[2];
const hasty = Number(process.argv[3]);
const kept = [];
let asked = 0;
let requests = 0;

function leakBuffer(size) { // line: leakBuffer
  kept.push(Buffer.alloc(size, 1));
}

function leakClosure(id) {
  const big = new Array(4000).fill(id);
  kept.push(() => big.length);
}

function churn() {
  const copy = JSON.parse(JSON.stringify({ words: new Array(200).fill("x") }));
  return Buffer.alloc(32768, 2).length + copy.words.length;
}

const server = http.createServer(function handle(request, response) {
  churn();
  if (mode === "buffers") leakBuffer(requests < hasty ? 100 : 32768);
  if (mode === "closures") leakClosure(requests);
  if (++requests === hasty + 100) console.log("running");
  response.end("ok");
});

function ask() {
  http.get({ socketPath: "node.sock" }, (response) => response.resume());
}

let steadySince = 0;

// It goes by the clock, so that a busy machine does not lower the rate.
function tick() {
  if (asked < hasty) steadySince = performance.now();
  const due = asked < hasty ? asked + 40 : hasty + (performance.now() - steadySince) / 20;
  for (; asked < due && asked - requests < 100; asked++) ask();
}

server.listen("node.sock", () => {
  console.log("ready");
  steadySince = performance.now();
  setInterval(tick, 20);
});
