import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { until } from "../../test/support/context.js";
import { engineContents } from "./engine.js";
import { NO_MACHINES } from "./manifests.js";
import type { PackedProject } from "./packed.js";
import { run, User } from "./user.js";

/** Someone who runs suites in a project with `examples/testing`. Its `cluster.yaml` has no machine, so nothing privileged. */
export class LibraryUser extends User {
  readonly options;

  constructor(project: PackedProject) {
    super();
    this.options = { cwd: project.path, env: this.env };
    project.write("cluster.yaml", NO_MACHINES);
  }

  runExample() {
    return run([process.execPath, "--test", "--test-reporter=tap", "management.test.cjs"], this.options);
  }

  leases() {
    return readdirSync(join(this.env.CAPD_HOME, "leases"));
  }

  leftOnceReaped() {
    const left = async () => {
      expect(existsSync(join(this.env.CAPD_HOME, "plane.json"))).toBe(false);
      return { engine: await engineContents(), leases: this.leases() };
    };
    return until(left, 120_000, 500);
  }
}
