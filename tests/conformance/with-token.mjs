// A proxy on loopback that adds a bearer token, which the conformance runner cannot send.
// It changes nothing else, Host and Origin included. Usage: with-token.mjs URL TOKEN
import { createServer, request } from "node:http";

const [url, token] = process.argv.slice(2);
const { hostname, port } = new URL(url);

const proxy = createServer((incoming, outgoing) => {
  const headers = [...incoming.rawHeaders, "Authorization", `Bearer ${token}`];
  const options = { hostname, port, headers, method: incoming.method, path: incoming.url };
  const forwarded = request(options, (reply) => {
    outgoing.writeHead(reply.statusCode, reply.rawHeaders).flushHeaders();
    reply.pipe(outgoing);
  });
  forwarded.on("error", (error) => outgoing.destroy(error));
  outgoing.on("close", () => outgoing.writableFinished || forwarded.destroy());
  incoming.pipe(forwarded);
});
proxy.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${proxy.address().port}`));
