// From a fresh clone to a running cluster. Arguments go to `capd up`: npm start -- --workers 2
import { chooseEngine, LAB } from "./lib/engine.mjs";
import { output, run } from "./lib/run.mjs";
import { setUp } from "./lib/setup.mjs";

setUp();
const { inLab, problem } = await chooseEngine();
if (problem) {
  console.error(`error: ${problem}`);
  process.exit(1);
}
if (inLab) run([...LAB, "up"]);
const within = inLab ? [...LAB, "run"] : [];
const capd = [...within, process.execPath, "dist/cli/main.cjs"];

/** @type {{ name: string, namespace: string, kubeconfig?: { context: string } }[]} */
const clusters = JSON.parse(output([...capd, "up", ...process.argv.slice(2), "--output", "json"]));
const commands = [];
for (const { name, namespace, kubeconfig } of clusters) {
  console.log();
  run([...capd, "status", name, "--namespace", namespace]);
  if (kubeconfig) commands.push(`kubectl --context ${kubeconfig.context} get nodes`);
}
console.log(
  inLab
    ? `
It runs in the lab, whose network only its own shell reaches. That shell has kubectl, capd and docker:

  ${["npm run lab -- shell", ...commands].join("\n  ")}

To remove everything: npm run lab -- down`
    : `
${commands.map((command) => `Try: ${command}\n`).join("")}To remove everything: npx capd down --all`,
);
