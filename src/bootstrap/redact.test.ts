import { describe, expect, test } from "vitest";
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

const PASSWORDS = ["hunter-two", "hun@ter@two", "hun:ter:two", "hun%40ter%2Ftwo", "hun&ter<two", "pw"];
const LOGINS = [
  "http://bob:%@proxy",
  "http://bob@corp.test:%@proxy:3128",
  "http://:%@[fd00::1]:3128",
  "bob:%@proxy:3128",
  "bob@corp.test:%@[fd00::1]:3128",
];

describe.each(PASSWORDS)("the password %s", (password) => {
  test.each([
    ...LOGINS,
    "https_proxy=bob:%@proxy",
    "curl -x bob:%@proxy",
    "curl --proxy-user bob@corp.test:%",
  ])("is hidden by its place in %s", (form) =>
    expect(redactor("/a", "")(`use ${form.replace("%", password)} now`)).toBe(
      `use ${form.replace("%", "[redacted]")} now`,
    ),
  );
});

test.each([
  ["http://bob:hun/ter@proxy:3128", "http://bob:[redacted]@proxy:3128"],
  ["export A='http://bob:hun ter@proxy'", "export A='http://bob:[redacted]@proxy'"],
  ['{"auths":{"r":{"auth":"YW5uOnB3"}}}', '{"auths":{"r":{"auth":"[redacted]"}}}'],
  [toBase64("-----BEGIN EC PRIVATE KEY-----\nMHcCAQEE\n"), "[redacted]"],
])("%s is hidden by its shape", (text, shown) => expect(redactor("/a", "")(text)).toBe(shown));

describe.each([...PASSWORDS.slice(0, -1), "hun/ter two", "123/hunter", `hun"ter'two\\`])(
  "the proxy's password %s",
  (password) => {
    test.each(LOGINS)("of %s is hidden in every form", (form) => {
      const plan = { files: [], earlyCommands: [], commands: [] };
      const redact = redactorFor(plan, { https_proxy: form.replace("%", password) });
      const plain = decodeURIComponent(password);
      const json = JSON.stringify(plain).slice(1, -1);
      const forms = [password, plain, encodeURIComponent(plain), toBase64(`bob:${plain}`), json];
      for (const each of [
        ...forms,
        json.replace("&", "\\u0026").replace("<", "\\u003c"),
        plain.replace("'", `'\\''`),
      ])
        expect(redact(`refused ${each} twice`)).toBe("refused [redacted] twice");
    });
  },
);

test("a password that a command has in a URL is hidden where its output has it decoded", () => {
  const redact = redactor("/a", "", ["export HTTPS_PROXY=bob@corp.test:hun%2Fter@two@proxy:3128"]);
  expect(redact("refused hun/ter@two")).toBe("refused [redacted]");
});

test("of two secrets that overlap, nothing stays", () => {
  expect(redactor("/a", "marlin-tango\ntango-foxtrot\n")("a marlin-tango-foxtrot b")).toBe("a [redacted] b");
});

test.each([
  "registry.test:5000/app:v1@sha256:0123",
  "kube-proxy: app:v1@sha256:0123",
  "https://registry.test:5000/v2/app@sha256:0123",
  "https://[fd00::1]:6443/users/bob@corp.test",
  '{"url":"http://proxy:3128","user":"bob@corp.test"}',
  "reflector.go:12] k8s.io/client-go@v0.33.0/tools/cache/reflector.go:285",
  "ssh://bob@host:22",
  "Started getty@tty1.service",
])("%s holds no login, and stays", (text) => expect(redactor("/a", "")(text)).toBe(text));
