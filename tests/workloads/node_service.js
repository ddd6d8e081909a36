// A web server that is its own client, and serves a batch of requests for each line of input.
"use strict";
const crypto = require("crypto");
const http = require("http");
const readline = require("readline");

const BATCH = 200;
const PAGES = 1500;
const WARMING_BATCHES = 60;
const CLIENTS = 8;
const host = "127.0.0.1";
const agent = new http.Agent({ keepAlive: true });
const pages = new Map();
let requests = 0;

function render(id) {
  const items = Array.from({ length: 40 }, (_, index) => ({ id, index, name: `item ${index}` }));
  return Buffer.from(JSON.stringify(items));
}

const server = http.createServer((request, response) => {
  const page = render(request.url);
  pages.set(request.url, page);
  response.setHeader("ETag", crypto.createHash("sha1").update(page).digest("hex"));
  response.end(page);
});

async function client() {
  const { port } = server.address();
  for (let i = 0; i < BATCH / CLIENTS; i++)
    await new Promise((resolve) =>
      http.get({ host, port, agent, path: `/${requests++ % PAGES}` }, (reply) =>
        reply.resume().on("end", resolve),
      ),
    );
}

function batch() {
  return Promise.all(Array.from({ length: CLIENTS }, client));
}

server.listen(0, host, async () => {
  for (let i = 0; i < WARMING_BATCHES; i++) await batch();
  console.log("ready");
  for await (const _ of readline.createInterface({ input: process.stdin })) {
    await batch();
    console.log("done");
  }
  process.exit();
});
