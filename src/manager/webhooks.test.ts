import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { request } from "node:https";
import { join } from "node:path";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { scratch, testContext } from "../../test/support/context.js";
import { freePort } from "../../test/support/http.js";
import { createAuthority, issueCertificate } from "../base/certificates.js";
import { serveWebhooks } from "./webhooks.js";

test("a body with no end is refused, and so is one that is no review", async () => {
  const [ctx, webhookCertDir, port] = [testContext(), scratch(), await freePort()];
  const authority = await createAuthority("test", ctx.clock);
  const pair = await issueCertificate(
    authority,
    { commonName: "a", usage: "server", hosts: ["127.0.0.1"] },
    ctx.clock,
  );
  for (const name of ["cert", "key"]) writeFileSync(join(webhookCertDir, name), pair[name]);
  await serveWebhooks(
    { webhookPort: port, webhookCertDir, webhookCertName: "cert", webhookKeyName: "key", featureGates: {} },
    {},
    ctx,
  );
  const post = async (body) => {
    const sent = request({ host: "127.0.0.1", port, path: "/convert", method: "POST", ca: authority.cert });
    Readable.from(body).pipe(sent);
    const [response] = await once(sent, "response");
    const answer = [response.statusCode, await text(response)];
    sent.destroy();
    return answer;
  };
  function* endless() {
    for (const chunk = Buffer.alloc(2 ** 20); ;) yield chunk;
  }
  expect(await post(endless())).toEqual([413, "a review may hold 64 MiB\n"]);
  expect(await post(["null"])).toEqual([400, "expected a ConversionReview with objects\n"]);
});
