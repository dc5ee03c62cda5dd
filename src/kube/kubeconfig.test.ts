import { once } from "node:events";
import { createServer } from "node:https";
import { expect, onTestFinished, test } from "vitest";
import { testContext } from "../../test/support/context.js";
import { createAuthority, issueCertificate } from "../base/certificates.js";
import { systemClock } from "../base/clock.js";
import { connectionTo, throughPort } from "./kubeconfig.js";
import { Transport } from "./transport.js";

test("connections that are opened together each show the client's certificate, and check the server's", async () => {
  const [authority, other] = await Promise.all(
    ["ours", "other"].map((name) => createAuthority(name, systemClock)),
  );
  const issue = (commonName, usage) =>
    issueCertificate(authority, { commonName, usage, hosts: ["kubernetes"] }, systemClock);
  const server = createServer(
    { ...(await issue("server", "server")), ca: authority.cert, requestCert: true },
    ({ socket }, response) => response.end(socket.getPeerCertificate().subject.CN),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const admin = await issue("admin", "client");
  async function ask(ca) {
    using transport = new Transport(
      connectionTo(throughPort({ ca, ...admin }, "127.0.0.1", server.address().port)),
    );
    return await Promise.all(
      [1, 2, 3].map(() => transport.text({ method: "GET", path: "/" }, testContext())),
    );
  }
  expect(await ask(authority.cert)).toEqual(["admin", "admin", "admin"]);
  await expect(ask(other.cert)).rejects.toThrow(/certificate/);
});
