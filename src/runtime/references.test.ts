import { expect, test } from "vitest";
import { fullName, namesRegistry } from "./references.js";

const DIGEST = `@sha256:${"0".repeat(64)}`;

test.each([
  ["node", "docker.io/library/node:latest", false],
  ["kindest/node:v1.33.4", "docker.io/kindest/node:v1.33.4", false],
  [`kindest/node:v1${DIGEST}`, `docker.io/kindest/node${DIGEST}`, false],
  ["index.docker.io/node:24", "docker.io/library/node:24", true],
  ["localhost:5000/app", "localhost:5000/app:latest", true],
  ["registry.k8s.io/etcd:3.5.21-0", "registry.k8s.io/etcd:3.5.21-0", true],
])("%s is %s", (image, full, named) => {
  expect([fullName(image), namesRegistry(image)]).toEqual([full, named]);
});
