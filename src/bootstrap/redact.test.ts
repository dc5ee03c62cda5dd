import { expect, test } from "vitest";
import { toBase64 } from "../base/text.js";
import { redactorFor } from "./redact.js";

const SECRET = "swordfish-tango";
const redactor = (path, content, commands = []) =>
  redactorFor({ files: [{ path, content: Buffer.from(content) }], earlyCommands: [], commands });

test.each([
  ["/etc/pass", `${SECRET}\n`],
  ["/etc/app.env", `USER=app\nPASS="${SECRET}"\n`],
  ["/etc/app.json", `{"user":"app","pass":"${SECRET}"}`],
  ["/etc/app.yaml", `db:\n  pass: ${SECRET}\n`],
  ["/root/.netrc", `machine db login app password ${SECRET}\n`],
  ["/opt/run.sh", `#!/bin/sh\nexport PASS='${SECRET}'\n`],
])("a value in %s is hidden, plain and in base64", (path, content) => {
  const redact = redactor(path, content);
  expect(redact(`login with ${SECRET} failed`)).toBe("login with [redacted] failed");
  for (const encoded of [SECRET, `app:${SECRET}`, content].map(toBase64))
    expect(redact(`sent ${encoded} twice`)).toBe("sent [redacted] twice");
});

test("each line of a file in wrapped base64 is hidden", () => {
  const content = "lorem ipsum dolor sit amet ".repeat(7);
  const wrapped = toBase64(content).replace(/.{76}/g, "$&\n");
  expect(redactor("/a", content)(wrapped).replaceAll("[redacted]", "").trim()).toBe("");
});

test.each([
  `curl -u app:${SECRET} localhost`,
  `git clone https://app:${SECRET}@localhost/r`,
  `tool --api-key ${SECRET}`,
  `TOKEN=${SECRET} tool`,
  `curl -H 'Authorization: Bearer ${SECRET}'`,
])("the secret in the command %j is hidden there and in its output", (command) => {
  const redact = redactor("/a", "", [command]);
  expect(redact(command)).toBe(command.replace(SECRET, "[redacted]"));
  expect(redact(`bad credentials ${SECRET}`)).toBe("bad credentials [redacted]");
});

test("a join token is hidden, and the words of kubeadm's and a script's errors are not", () => {
  const redact = redactor(
    "/run/kubeadm/kubeadm.yaml",
    "clusterName: kubernetes\ntoken: abcdef.0123456789abcdef\n",
  );
  expect(redact("kubernetes: token abcdef.0123456789abcdef has expired")).toBe(
    "kubernetes: token [redacted] has expired",
  );
  const message = "containerd did not start: giving up";
  expect(redactor("/opt/wait.sh", `#!/bin/sh\necho "${message}"\n`)(message)).toBe(message);
});
