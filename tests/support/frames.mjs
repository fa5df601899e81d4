// JSON-RPC in LSP's frames, over a pair of streams.

export function send(stream, message) {
  const body = JSON.stringify({ jsonrpc: "2.0", ...message });
  stream.write(`Content-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`);
}

export function receive(stream, handle) {
  let bytes = Buffer.alloc(0);
  stream.on("data", (chunk) => {
    bytes = Buffer.concat([bytes, chunk]);
    for (let start = bytes.indexOf("\r\n\r\n") + 4; start >= 4; start = bytes.indexOf("\r\n\r\n") + 4) {
      const end = start + Number(/content-length: (\d+)/i.exec(bytes.toString("latin1", 0, start))[1]);
      if (end > bytes.length) return;
      const message = JSON.parse(bytes.toString("utf8", start, end));
      bytes = bytes.subarray(end);
      handle(message);
    }
  });
}
