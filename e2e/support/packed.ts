import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { packagePath } from "../../src/base/package.js";
import { run } from "./user.js";

/** The lab's network has no way to a package registry, so what fetches runs in that of the machine. */
export const OUTSIDE = process.env.CAPD_LAB_OUTSIDE
  ? ["nsenter", `--net=${process.env.CAPD_LAB_OUTSIDE}`]
  : [];
export const npm = (args: string[], cwd: string) => run([...OUTSIDE, "npm", ...args], { cwd });

/** The working tree's files, committed or not. */
export async function copyCheckout(target: string) {
  const { stdout } = await run(["git", "ls-files", "-z", "-co", "--exclude-standard"], {
    cwd: packagePath(""),
  });
  for (const file of stdout.split("\0"))
    if (file && existsSync(packagePath(file))) cpSync(packagePath(file), join(target, file));
}

/** capd as a user gets it: packed, and installed in a project outside the checkout. */
export class PackedProject {
  readonly directory = mkdtempSync(join(tmpdir(), "capd-package-"));
  readonly path = join(this.directory, "project");

  /** The project begins as a copy of these examples. */
  async install(...examples: string[]) {
    // Packing builds, and other tests may be running the checkout's own dist/.
    const source = join(this.directory, "source");
    await copyCheckout(source);
    const packed = await npm(["pack", "--pack-destination", this.directory], source);
    rmSync(source, { recursive: true });

    for (const folder of examples) cpSync(packagePath(folder), this.path, { recursive: true });
    this.write("package.json", "{}");
    const { devDependencies } = JSON.parse(readFileSync(packagePath("package.json"), "utf8"));
    const ours = ["typescript", "@types/node", "vitest"].map((name) => `${name}@${devDependencies[name]}`);
    // The last TypeScript with the resolution `node10`, which many projects still have.
    const tools = [...ours, "jest@30.5.2", "typescript-5@npm:typescript@5.9.3"];
    const tarball = join(this.directory, packed.stdout.trim().split("\n").at(-1));
    await npm(["install", "--no-audit", "--no-fund", "--prefer-offline", tarball, ...tools], this.path);
  }

  write(name: string, text: string) {
    writeFileSync(join(this.path, name), text);
  }

  /** Rejects with the compiler's complaints. */
  tsc(...args: string[]) {
    const flags = "--noEmit --strict --module nodenext --target es2023".split(" ");
    return run([process.execPath, "node_modules/typescript/bin/tsc", ...flags, ...args], { cwd: this.path });
  }

  tsc5(...args: string[]) {
    const flags = "--noEmit --strict --target es2022 --types node".split(" ");
    return run([process.execPath, "node_modules/typescript-5/bin/tsc", ...flags, ...args], {
      cwd: this.path,
    });
  }

  remove() {
    rmSync(this.directory, { recursive: true, force: true });
  }
}
