import { spawn } from "node:child_process";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { scratch, until } from "../support/context.js";
import { freePort, testServer } from "../support/http.js";
import { udpProxyCommand, udpProxyFile } from "../../src/loadbalancer/udp-proxy.js";

async function udpSocket(port = 0) {
  const socket = createSocket("udp4").bind(port, "127.0.0.1");
  await once(socket, "listening");
  onTestFinished(() => void socket.close());
  return socket;
}

test("it carries UDP and TCP on one port, and follows its file", async () => {
  let healthy = true;
  const { server } = await testServer(({ url }, response) =>
    response.writeHead(url === "/healthz" && !healthy ? 503 : 200).end("page"),
  );
  const [port, targetPort, path] = [await freePort(), server.address().port, join(scratch(), "proxy.json")];
  const echo = await udpSocket(targetPort);
  echo.on("message", (datagram, from) => echo.send(`re: ${String(datagram)}`, from.port, from.address));
  const configure = (fields) => {
    const listener = {
      port,
      targetPort,
      healthPort: targetPort,
      backends: [{ address: "127.0.0.1", serving: true }],
      ...fields,
    };
    writeFileSync(
      path,
      udpProxyFile({ ipv6: false, listeners: [listener, { ...listener, protocol: "udp" }] }).content,
    );
  };
  configure({});
  const child = spawn(process.execPath, udpProxyCommand(path).slice(1), { stdio: "inherit" });
  onTestFinished(() => void child.kill());

  const caller = await udpSocket();
  const answers = () => {
    caller.send("ping", port, "127.0.0.1");
    const signal = AbortSignal.timeout(300);
    const page = fetch(`http://127.0.0.1:${port}`, { signal, headers: { connection: "close" } }).then(
      (response) => response.text(),
    );
    return Promise.all(
      [once(caller, "message", { signal }).then(([reply]) => String(reply)), page].map((each) =>
        each.catch(() => "none"),
      ),
    );
  };
  const become = (expected) => until(async () => expect(await answers()).toEqual(expected), 8000);
  await become(["re: ping", "page"]);
  configure({ sourceRanges: ["192.0.2.0/24"] });
  await become(["none", "none"]);
  configure({ sourceRanges: ["2001:db8::/32", "127.0.0.0/8"] });
  await become(["re: ping", "page"]);
  healthy = false;
  await become(["none", "none"]);
  expect(child.exitCode).toBeNull();
});
