import { gzipSync } from "node:zlib";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { randomId, toBase64 } from "../../src/base/text.js";
import { formatYaml } from "../../src/base/yaml.js";
import { compilePlan } from "../../src/bootstrap/compile.js";
import { launch } from "../../src/network/launch.js";
import { ensureNetwork, releaseNetwork } from "../../src/network/networks.js";
import { waitForBoot } from "../../src/node/boot.js";
import { bootstrapNode } from "../../src/node/bootstrap.js";
import { nodePlacement } from "../../src/node/spec.js";
import { runTask } from "../../src/runtime/run.js";
import { NODE_IMAGE } from "../../test/support/fake-images.js";
import { ignition, inlineFile, oneShot } from "../../test/support/ignition.js";
import { ctx, hasEngine, runtime } from "../support/engine.js";

const name = `capd-test-${randomId()}`;
const HASH = "$6$salt$not/a.real.hash";

const sh = async (script) =>
  (await runTask(runtime, name, { purpose: "look", argv: ["sh", "-ec", script] }, ctx)).trimEnd().split("\n");

/** Each has a record of its own, so that one node serves them all. */
function bootstrap(format, value, timeoutMs = 30_000) {
  const plan = async () =>
    compilePlan({ format, value }, { hostname: name, providerID: "none", rootless: false });
  const directory = `/var/lib/capd/${randomId()}`;
  return bootstrapNode(
    runtime,
    { container: name, directory, timeoutMs, plan, onStart() {}, onProgress() {} },
    ctx,
  );
}

/** The kubeadm provider's unit, around a script of ours. */
async function kubeadmUnit(script, dropIn = "", timeoutMs = 30_000) {
  await sh(
    "systemctl stop capd-bootstrap.target kubeadm.service || true; systemctl reset-failed; systemctl daemon-reload",
  );
  const unit = {
    ...oneShot("kubeadm.service", "/bin/bash /etc/kubeadm.sh"),
    dropins: [{ name: "a.conf", contents: dropIn }],
  };
  const broken = { name: "broken.service", contents: "[Service]\nType=oneshot\nExecStart=/bin/false\n" };
  const files = [inlineFile("/etc/kubeadm.sh", `#!/bin/bash\n${script}\n`)];
  return bootstrap(
    "ignition",
    ignition("2.3.0", { storage: { files }, systemd: { units: [unit, broken] } }),
    timeoutMs,
  );
}

describe.skipIf(!hasEngine)("bootstrap data on a real node", () => {
  beforeAll(async () => {
    await runtime.ensureImage(NODE_IMAGE, ctx);
    const network = await ensureNetwork(runtime, name, ctx);
    const cluster = { id: name, name, namespace: "default" };
    const request = { cluster, name, owner: name, image: NODE_IMAGE, controlPlane: false, ipv6: false };
    await launch(runtime, nodePlacement({ ...request, extraMounts: [], network, env: {} }), ctx);
    await waitForBoot(runtime, name, ctx);
  });

  afterAll(async () => {
    await runtime.remove(name, ctx);
    await releaseNetwork(runtime, name, ctx);
  });

  test("cloud-config makes users, then their files, between its early and late commands", async () => {
    const config = {
      bootcmd: ["id ada >/early 2>&1 || echo nobody >/early"],
      users: [
        {
          name: "ada",
          passwd: HASH,
          lock_passwd: false,
          gecos: "Ada's $(name)",
          groups: "adm, engines",
          primary_group: "analysts",
          homedir: "/srv/people/ada",
          shell: "/bin/bash",
          sudo: "ALL=(ALL) NOPASSWD:ALL",
          ssh_authorized_keys: ["ssh-ed25519 AAAA a\\nda"],
        },
        { name: "engines", passwd: HASH, inactive: true },
        { name: "root", ssh_authorized_keys: ["ssh-ed25519 BBBB"] },
      ],
      write_files: [
        {
          path: "/opt/a",
          owner: "ada:engines",
          permissions: "0640",
          encoding: "base64",
          content: toBase64("one\n"),
        },
        { path: "/opt/b", encoding: "gzip+base64", content: gzipSync("two\n").toString("base64") },
        { path: "/opt/b", append: true, content: "three\n" },
      ],
      runcmd: ["cat /early /opt/a /opt/b >/late"],
    };
    expect(await bootstrap("cloud-config", Buffer.from(formatYaml(config)))).toEqual({ state: "succeeded" });
    expect(await sh("cat /late")).toEqual(["nobody", "one", "two", "three"]);
    expect(
      await sh("getent passwd ada | cut -d: -f5-; id -Gn ada; getent shadow ada engines | cut -d: -f2,8"),
    ).toEqual(["Ada's $(name):/srv/people/ada:/bin/bash", "analysts adm engines", `${HASH}:`, `!${HASH}:1`]);
    const files = "~ada/.ssh/authorized_keys /root/.ssh/authorized_keys /etc/sudoers.d/90-cloud-init-users";
    expect(await sh(`cat ${files}; stat -c '%U:%G %a' ${files} ~ada/.ssh /opt/a`)).toEqual([
      "ssh-ed25519 AAAA a\\nda",
      "ssh-ed25519 BBBB",
      "ada ALL=(ALL) NOPASSWD:ALL",
      "ada:analysts 600",
      "root:root 600",
      "root:root 440",
      "ada:analysts 700",
      "ada:engines 640",
    ]);
  });

  test("Ignition makes accounts, files and links, and ends when its units have, in their order", async () => {
    const owner = { user: { name: "core" }, group: { id: 4200 } };
    const script =
      "#!/bin/bash\nset -e\nsetenforce 0\nsystemctl restart containerd\nsleep 0.5\necho $WORD >>/order\n";
    const value = ignition("3.3.0", {
      passwd: {
        groups: [{ name: "crew", gid: 4200 }],
        users: [{ name: "core", uid: 4201, passwordHash: HASH }],
      },
      storage: {
        directories: [{ path: "/srv/d", mode: 0o750, ...owner }],
        files: [
          inlineFile("/srv/d/run", script, { mode: 0o700, ...owner }),
          { path: "/srv/d/run", append: [{ source: "data:,true" }] },
        ],
        links: [
          { path: "/srv/soft", target: "d/run", ...owner },
          { path: "/srv/hard", target: "/srv/d/run", hard: true },
        ],
      },
      systemd: {
        units: [
          oneShot("last.service", "/bin/sh -c 'echo last >>/order'", "After=rke2-install.service"),
          {
            ...oneShot("rke2-install.service", "/srv/soft"),
            dropins: [{ name: "a.conf", contents: "[Service]\nEnvironment=WORD=main" }],
          },
          oneShot("first.service", "/bin/sh -c 'echo first >>/order'", "Before=rke2-install.service"),
          { ...oneShot("off.service", "/bin/false"), enabled: false },
          {
            name: "containerd.service",
            enabled: true,
            dropins: [{ name: "a.conf", contents: "[Service]\nEnvironment=A=b" }],
          },
          { name: "update-engine.service", mask: true },
          { name: "locksmithd.service", enabled: false },
        ],
      },
    });
    expect(await bootstrap("ignition", value)).toEqual({ state: "succeeded" });
    expect(
      await sh(
        "cat /order; stat -c '%u:%G %a %h' /srv/soft /srv/hard; stat -c '%U %a' /srv/d; getent shadow core | cut -d: -f2",
      ),
    ).toEqual(["first", "main", "last", "4201:crew 777 1", "4201:crew 700 2", "core 750", HASH]);
    expect(await sh("systemctl is-enabled first off update-engine rke2-install")).toEqual([
      "enabled",
      "disabled",
      "masked",
      "disabled",
    ]);
  });

  test.each([
    [
      "fails",
      "",
      /exited with code 7\. Its output ends:\nno way with \[redacted\]\nkubeadm.service failed: exit-code\n/,
    ],
    [
      "fails after it has started",
      "[Service]\nType=simple",
      /exited with code 7\. Its output ends:\n[^]*no way/,
    ],
    [
      "needs a unit that fails",
      "[Unit]\nRequires=broken.service\nAfter=broken.service",
      /kubeadm.service did not start.*broken.service/,
    ],
    ["has a condition that is not met", "[Unit]\nConditionPathExists=/none", /kubeadm.service did not run/],
  ])("a bootstrap has failed if kubeadm.service %s", async (_, dropIn, message) => {
    expect(
      await kubeadmUnit("WORD=swordfish\nsleep 0.3\necho no way with $WORD >&2\nexit 7", dropIn),
    ).toEqual({
      state: "failed",
      message: expect.stringMatching(message),
    });
  });

  test("a unit that outlasts the timeout is stopped, and its output is shown", async () => {
    expect(await kubeadmUnit("echo still waiting; sleep 600", "", 4000)).toEqual({
      state: "timedOut",
      message: expect.stringMatching(/still waiting\nkubeadm.service has not finished/),
    });
    expect(await sh("systemctl show --value -p ActiveState kubeadm")).not.toEqual(["activating"]);
  });
});
