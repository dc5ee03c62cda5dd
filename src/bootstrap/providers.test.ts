import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { base64Url, ignition, inlineFile, oneShot } from "../../test/support/ignition.js";
import { compilePlan } from "./compile.js";
import { redactorFor } from "./redact.js";

/** Payloads in the shapes that bootstrap providers give them: their quoting, indentation and order. */

const node = { hostname: "node-1", providerID: "docker:////node-1", ipv4: "127.0.0.9", rootless: false };
const cloudConfig = (text) => Buffer.from(`## template: jinja\n#cloud-config\n\n${text}`);
const SENTINEL = "echo success > /run/cluster-api/bootstrap-success.complete";

test("kubeadm: every key is applied, or skipped with its reason", () => {
  const value = cloudConfig(`write_files:
-   path: /etc/empty
    owner: 1000
    content: |
      
bootcmd:
  - "echo {{ ds.meta_data.instance_id }} {{ ds.meta_data.local_ipv4 }} {{ ds.meta_data[\\"local_hostname\\"] }}"
runcmd:
  - 'kubeadm join --config /run/kubeadm/kubeadm-join-config.yaml  && ${SENTINEL}'
ntp:
  enabled: true
  servers:
users:
  - name: ada
    passwd: $6$rounds=4096$salt$hash./
    gecos: 1815
    groups: adm, docker
    homedir: /srv/ada
    inactive: true
    lock_passwd: false
    shell: /bin/bash
    primary_group: staff
    sudo: ALL=(ALL) NOPASSWD:ALL
    ssh_authorized_keys:
      - ssh-ed25519 AAAA ada@example
  - name: bob
    sudo: False
disk_setup:
  /dev/sdb:
    layout:
      - [50, 82]
fs_setup:
  - label: etcd
mounts:
  - - LABEL=etcd
    - /var/lib/etcd
`);
  const plan = compilePlan({ format: "cloud-config", value }, node);
  expect(plan.earlyCommands).toEqual(["echo node-1 127.0.0.9 node-1"]);
  expect(plan.users).toEqual([
    {
      name: "ada",
      passwordHash: "$6$rounds=4096$salt$hash./",
      gecos: "1815",
      groups: ["adm", "docker"],
      home: "/srv/ada",
      expired: true,
      locked: false,
      shell: "/bin/bash",
      primaryGroup: "staff",
      sshKeys: ["ssh-ed25519 AAAA ada@example"],
    },
    { name: "bob", groups: [], locked: true, sshKeys: [] },
  ]);
  expect(plan.files).toMatchObject([
    { path: "/etc/empty", owner: "1000", content: Buffer.alloc(0) },
    {
      path: "/etc/sudoers.d/90-cloud-init-users",
      mode: 0o440,
      content: Buffer.from("ada ALL=(ALL) NOPASSWD:ALL\n"),
    },
  ]);
  expect(plan.skipped).toEqual(
    ["ntp", "disk_setup", "fs_setup", "mounts"].map((key) =>
      expect.stringContaining(`"${key}" was skipped: a container cannot`),
    ),
  );
});

test("k3s: no format, and an install line with no quotes", () => {
  const install = `INSTALL_K3S_SKIP_DOWNLOAD=true INSTALL_K3S_EXEC='server' sh /opt/install.sh  && mkdir -p /run/cluster-api && ${SENTINEL}`;
  const value = cloudConfig(`write_files:
-   path: /etc/rancher/k3s/config.yaml
    owner: root:root
    permissions: '0640'
    content: |
      node-name: '{{ ds.meta_data["local_hostname"] }}'
      token: swordfish
      
runcmd:
  -  ${install}
`);
  const plan = compilePlan({ format: "", value }, node);
  expect([plan.commands, plan.skipped]).toEqual([[install], []]);
  expect(String(plan.files[0].content)).toBe("node-name: 'node-1'\ntoken: swordfish\n");
  expect(redactorFor(plan)("bad swordfish")).toBe("bad [redacted]");
});

test("RKE2: a zipped cloud-config, with the user's own keys around its commands", () => {
  const value = cloudConfig(`write_files:
ntp:
  enabled: true
  servers:
  - "time.example"

packages: [jq]
runcmd:
  - INSTALL_RKE2_ARTIFACT_PATH=/opt/rke2-artifacts sh /opt/install.sh 
  - 'systemctl start rke2-server.service'
users:
  - default
  - groups: [adm]
    name: ops
    ssh-authorized-keys: [key]
    ssh_import_id: [ops]
    sudo: [ALL=(ALL) ALL]
`);
  expect(compilePlan({ format: "cloud-config", value: gzipSync(value) }, node)).toMatchObject({
    commands: [
      "INSTALL_RKE2_ARTIFACT_PATH=/opt/rke2-artifacts sh /opt/install.sh",
      "systemctl start rke2-server.service",
    ],
    users: [{ name: "ops", groups: ["adm"], sshKeys: ["key"] }],
    skipped: ['"ntp"', '"packages"', "no default user", '"ssh_import_id"'].map((text) =>
      expect.stringContaining(text),
    ),
  });
});

test("RKE2: Ignition 3, zipped inside another configuration, with SELinux's tools made harmless", () => {
  const inner = ignition(
    "3.3.0",
    {
      kernelArguments: {},
      storage: {
        filesystems: [{ path: "/opt", format: "btrfs" }],
        files: [
          inlineFile("/etc/rke2-install.sh", "#!/bin/bash\nsetenforce 0\n", {
            mode: 448,
            overwrite: true,
            user: {},
            group: {},
          }),
        ],
      },
      systemd: {
        units: [
          oneShot("rke2-install.service", "/etc/rke2-install.sh"),
          { name: "chronyd.service", enabled: true },
        ],
      },
    },
    { replace: { verification: {} } },
  );
  const value = ignition(
    "3.3.0",
    {},
    { replace: { compression: "gzip", source: base64Url(gzipSync(inner)) } },
  );
  const plan = compilePlan({ format: "ignition", value }, node);
  expect(plan.files.map(({ path }) => path.split("/").at(-1))).toEqual([
    "rke2-install.sh",
    "setenforce",
    "restorecon",
    "semanage",
  ]);
  expect(plan.units).toMatchObject([
    {
      name: "rke2-install.service",
      bootstraps: true,
      dropIns: { "00-capd.conf": expect.stringContaining("no-selinux") },
    },
  ]);
  expect(plan.skipped).toEqual(
    ["storage.filesystems", "chronyd", "SELinux"].map((text) => expect.stringContaining(text)),
  );
});
