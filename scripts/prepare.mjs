// npm runs this before it packs, and when it installs from a checkout or a git URL.
import { existsSync, lstatSync, mkdirSync, realpathSync, unlinkSync } from "node:fs";
import { join } from "node:path";
import { ROOT, run } from "./lib/run.mjs";
import { installDependencies } from "./lib/setup.mjs";

const { env } = process;
if (env._PACOTE_NO_PREPARE_ && env.npm_config_global === "true") {
  // For `npm install -g git+…`, npm prepares its temporary clone with a nested install that inherits --global.
  // That leaves a link to the clone where the package belongs, and the outer install would unpack through it.
  // `bundleDependencies` is the other half: with any, npm finishes this package before it unpacks the rest.
  const target = join(env.npm_config_global_prefix ?? "", "lib/node_modules", env.npm_package_name ?? "");
  if (
    lstatSync(target, { throwIfNoEntry: false })?.isSymbolicLink() &&
    realpathSync(target) === realpathSync(ROOT)
  ) {
    unlinkSync(target);
    mkdirSync(target);
  }
} else {
  if (!existsSync(join(ROOT, "node_modules/typescript"))) installDependencies();
  run([process.execPath, "scripts/build.mjs"]);
}
