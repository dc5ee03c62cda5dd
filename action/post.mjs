// The action's last step: shows the logs if the job has failed, and removes the plane that the first step chose.
import { randomUUID } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { capd, input } from "./job.mjs";

const LAST_LINES = 100;

/**
 * No step can follow to upload them.
 * @param {string} directory
 * @returns {void}
 */
function show(directory) {
  const names = existsSync(directory) ? readdirSync(directory, { recursive: true, encoding: "utf8" }) : [];
  for (const name of names.filter((each) => /\.(log|txt)$/.test(each) && !/[\r\n]/.test(each)).toSorted()) {
    const [text, end] = [readFileSync(join(directory, name), "utf8").trimEnd(), randomUUID()];
    // A line of a log must not be taken for a command to the runner.
    console.log(`::group::${name}\n::stop-commands::${end}`);
    console.log(text.split("\n").slice(-LAST_LINES).join("\n"));
    console.log(`::${end}::\n::endgroup::`);
  }
}

const home = process.env.STATE_home;
if (home && existsSync(join(home, "plane.json"))) {
  process.env.CAPD_HOME = home;
  if (input("status") === "failure") {
    capd("logs", `${home}-logs`);
    show(`${home}-logs`);
  }
  capd("down", "--all");
}
