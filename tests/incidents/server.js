// `node server.js buffers|closures|healthy`: a web server that is its own client.
"use strict";
const http = require("http");

const kept = [];
let requests = 0;

function leakBuffer() {
  kept.push(Buffer.alloc(32768, 1)); // line: leakBuffer
}

function leakClosure(id) {
  const big = new Array(4000).fill(id);
  kept.push(() => big.length);
}

function churn() {
  const copy = JSON.parse(JSON.stringify({ words: new Array(200).fill("x") }));
  return Buffer.alloc(32768, 2).length + copy.words.length;
}

const mode = process.argv[2];
const server = http.createServer(function handle(request, response) {
  churn();
  if (mode === "buffers") leakBuffer();
  if (mode === "closures") leakClosure(requests);
  if (++requests === 100) console.log("running");
  response.end("ok");
});

server.listen("node.sock", () => {
  console.log("ready");
  setInterval(() => http.get({ socketPath: "node.sock" }, (response) => response.resume()), 20);
});
