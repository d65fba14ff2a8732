import type { IncomingMessage, Server, ServerResponse } from "node:http";
import type { Socket } from "node:net";

// The proxy runs under Node in a container of its own. Its functions are sent there as text, so each may use only its
// arguments and Node's globals.

/** A host must be in every list. */
export type AllowLists = readonly (readonly string[])[];

export interface ProxySettings {
  lists: AllowLists;
  /** The ports to listen on: the proxy's own, and those that clients use when they take the proxy for the host. */
  ports: number[];
  /** Its own addresses on the sandbox's networks. */
  addresses: string[];
}

/** The address to connect to, or undefined for a request that is refused. */
type Admit = (host: string, port: number) => Promise<string | undefined>;

const PARTS = { addressIfAllowed, relay, answerQuery };

/** The proxy's source. It prints a line for each refusal, takes new lists as lines of stdin, and ends when stdin closes. */
export function proxyScript(settings: ProxySettings): string {
  const parts = Object.entries(PARTS).map(([name, part]) => `${name}: ${String(part)}`);
  return `(${String(serve)})(${JSON.stringify(settings)}, { ${parts.join(", ")} })`;
}

function serve({ lists, ports, addresses }: ProxySettings, parts: typeof PARTS): void {
  const say = (record: object): void => void process.stdout.write(`${JSON.stringify(record)}\n`);
  const clients = new Set<Socket>();
  const relayFor = parts.relay(async (named, port) => {
    const host = named.toLowerCase().replace(/^\[|\]$|\.$/g, "");
    const address = await parts.addressIfAllowed(lists, host, port);
    if (!address) say({ host: host.slice(0, 253), port });
    return address;
  });
  const accept = (client: Socket): void => {
    clients.add(client.on("error", () => {}).on("close", () => clients.delete(client)));
    relayFor(client);
  };

  // Only on the sandbox's networks: on the outer one, other containers could use it.
  const listening = addresses.flatMap((address) => {
    const names = process.getBuiltinModule("node:dgram").createSocket("udp4");
    names.on("message", (query, from) =>
      names.send(parts.answerQuery(query, address), from.port, from.address, () => {}),
    );
    const listen = (port: number): Promise<void> =>
      new Promise((resolve) =>
        process.getBuiltinModule("node:net").createServer(accept).listen(port, address, resolve),
      );
    return [new Promise<void>((resolve) => names.bind(53, address, resolve)), ...ports.map(listen)];
  });
  void Promise.all(listening).then(() => say({ ready: true }));

  const input = process.getBuiltinModule("node:readline").createInterface({ input: process.stdin });
  input.on("close", () => process.exit());
  input.on("line", (line) => {
    // The Docker client may leave the body of its attach request in the first line.
    if (!line.startsWith("[")) return;
    lists = JSON.parse(line);
    for (const client of clients) client.destroy();
    say({ ready: true });
  });
}

/** A name that is not listed is never looked up, since a query could carry data out. */
export async function addressIfAllowed(lists: AllowLists, host: string, port: number): Promise<string | undefined> {
  const net = process.getBuiltinModule("node:net");
  const familyOf = (address: string): "ipv4" | "ipv6" => (net.isIPv4(address) ? "ipv4" : "ipv6");
  function isWithin(range: string, address: string): boolean {
    const [start = "", bits] = range.split("/");
    if (!net.isIP(start) || !net.isIP(address)) return false;
    const block = new net.BlockList();
    block.addSubnet(start, Number(bits ?? (net.isIPv4(start) ? 32 : 128)), familyOf(start));
    return block.check(address, familyOf(address));
  }
  const matches = lists.map((list) =>
    list.flatMap((entry) => {
      const [, pattern = entry, onlyPort] = /^([^:]*):(\d+)$/.exec(entry) ?? [];
      const name = pattern.toLowerCase().replace(/\.$/, "");
      const isMatch = name === host || (name.startsWith("*") && host.endsWith(name.slice(1))) || isWithin(name, host);
      return isMatch && Number(onlyPort ?? port) === port ? [name] : [];
    }),
  );
  if (matches.some((found) => found.length === 0)) return undefined;
  const { address } = await process.getBuiltinModule("node:dns").promises.lookup(host, { order: "ipv4first" });
  // Anyone may own a name under a wildcard, and point it at this machine's own network. Only the first list can
  // name such a host, or an eval could widen its experiment's.
  const isNamed = matches[0]?.some((name) => !name.startsWith("*"));
  const local = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.168.0.0/16";
  const isPrivate = [...local.split(" "), "::/127", "fc00::/7", "fe80::/10"].some((range) => isWithin(range, address));
  return isNamed || !isPrivate ? address : undefined;
}

/** Serves a client that uses it as a proxy, or one that takes it for the host and speaks HTTP or TLS. */
function relay(admit: Admit): (client: Socket) => void {
  const [net, http] = [process.getBuiltinModule("node:net"), process.getBuiltinModule("node:http")];

  async function tunnel(client: Socket, host: string, port: number, head: Buffer, isConnect: boolean): Promise<void> {
    const address = await admit(host, port);
    if (!address) return void client.resume().end(isConnect ? "HTTP/1.1 403 Not in the allow-list\r\n\r\n" : "");
    const server = net.connect({ host: address, port }, () => {
      if (isConnect) client.write("HTTP/1.1 200 OK\r\n\r\n");
      server.write(head);
      client.pipe(server).pipe(client);
    });
    server.on("error", () => client.destroy());
    client.on("close", () => server.destroy());
  }

  async function forward(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const url = new URL(request.url ?? "", `http://${request.headers.host}`);
    const port = Number(url.port || 80);
    const host = await admit(url.hostname, port);
    if (!host) return void response.writeHead(403).end(`${url.host} is not in this sandbox's allow-list\n`);
    const headers = { ...request.headers, host: url.host };
    const sent = http.request({ host, port, method: request.method, path: url.pathname + url.search, headers });
    sent.on("response", (answer) => {
      response.writeHead(Math.max(answer.statusCode ?? 502, 100), answer.rawHeaders);
      answer.on("error", () => response.destroy()).pipe(response);
    });
    response.on("close", () => sent.destroy());
    request.pipe(sent.on("error", () => response.destroy()));
  }

  /** Tunnels to the server that a TLS ClientHello names. It rejects if the ClientHello names none. */
  async function tunnelTls(client: Socket, hello: Buffer): Promise<void> {
    let at = 43;
    for (const width of [1, 2, 1]) at += width + hello.readUIntBE(at, width);
    for (at += 2; hello.readUInt16BE(at) !== 0;) at += 4 + hello.readUInt16BE(at + 2);
    const name = hello.toString("latin1", at + 9, at + 9 + hello.readUInt16BE(at + 7));
    return tunnel(client, name, client.localPort ?? 443, hello, false);
  }

  const web: Server = http.createServer({ requestTimeout: 0 }, (request, response) => {
    forward(request, response).catch(() => response.writeHead(502).end());
  });
  web.on("connect", ({ url = "", socket }: IncomingMessage, _socket, head: Buffer) => {
    const [, host = "", port = 443] = /^(.*?)(?::(\d+))?$/.exec(url) ?? [];
    tunnel(socket, host, Number(port), head, true).catch(() => socket.destroy());
  });

  return (client) => {
    let head = Buffer.alloc(0);
    client.on("data", function look(chunk: Buffer) {
      head = Buffer.concat([head, chunk]);
      const isTls = head[0] === 0x16;
      if (isTls && (head.length < 5 || head.length < 5 + head.readUInt16BE(3))) return;
      client.off("data", look).pause();
      if (isTls) return void tunnelTls(client, head).catch(() => client.destroy());
      client.unshift(head);
      web.emit("connection", client);
      client.resume();
    });
  };
}

/** Answers every DNS query with the proxy's own address, so that a program which ignores `HTTPS_PROXY` comes to it too. */
function answerQuery(query: Buffer, address: string): Buffer {
  const end = query.indexOf(0, 12) + 5;
  const records = query[end - 4] === 0 && query[end - 3] === 1 ? 1 : 0;
  const header = Buffer.from([0x81, 0x80, 0, 1, 0, records, 0, 0, 0, 0]);
  const record = Buffer.from([0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 0, 0, 4, ...address.split(".").map(Number)]);
  return Buffer.concat([query.subarray(0, 2), header, query.subarray(12, end), ...(records ? [record] : [])]);
}
