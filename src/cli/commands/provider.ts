import { Option, type Command } from "commander";
import { shellQuote } from "../../base/text.js";
import type { HostProcess } from "../../local/operations/provider-run.js";
import type { ProviderView } from "../../local/operations/providers.js";
import { addEngineOptions } from "../../manager/options.js";
import { columns } from "../format.js";
import { printJson, type Io } from "../io.js";
import { outputOption, repeatable, withExamples, type CommonOptions } from "../options.js";
import { inSession, plainly } from "../session.js";

const NAME = ["<provider>", "its name, as `capd provider ls` shows it"] as const;
const networkOption = (): Option =>
  repeatable(
    "--network <name>",
    "a network of the engine on which it makes clusters, for Cluster API to join",
  );

export function addProvider(program: Command, io: Io): void {
  const parent = program
    .command("provider")
    .description("add, list, follow, run or remove the management plane's providers");
  withExamples(parent, "capd provider add components.yaml", "capd provider ls");
  for (const add of [addAdd, addList, addLogs, addRun, addRemove]) addEngineOptions(add(parent, io));
}

function addAdd(parent: Command, io: Io): Command {
  const command = parent
    .command("add")
    .description("run a provider in the plane, or replace it if its file or its image has changed")
    .argument("<file...>", "its components, as clusterctl installs them")
    .addOption(new Option("-w, --watch", "until Ctrl-C, do so again at each change").conflicts("output"))
    .addOption(networkOption())
    .addOption(outputOption());
  return withExamples(command, "capd provider add components.yaml --watch").action(
    async (files: string[], options: CommonOptions & { watch?: boolean; network?: string[] }) => {
      const { addProviders, watchProviders } = await import("../../local/operations/providers.js");
      const request = { files, networks: options.network };
      const report = (views: readonly ProviderView[]): void => {
        if (options.output === "json") printJson(io, views);
        else
          for (const { name, image } of views)
            io.stderr.write(`${name} runs ${image ?? "on a host for now"}.\n`);
      };
      if (options.watch) await inSession(io, options, plainly(io, watchProviders), request, report);
      else report(await inSession(io, options, addProviders, request));
    },
  );
}

function addList(parent: Command, io: Io): Command {
  const command = parent.command("ls").description("list the plane's providers").addOption(outputOption());
  return withExamples(command, "capd provider ls").action(async (options: CommonOptions) => {
    const { listProviders } = await import("../../local/operations/providers.js");
    const views = await inSession(io, options, listProviders);
    const rows = views.map(({ name, state, added, address = "", image = "" }) => [
      name,
      state,
      added ? "added" : "",
      address,
      image,
    ]);
    if (options.output === "json") printJson(io, views);
    else if (views.length === 0)
      io.stderr.write("There is no management plane. `capd provider add FILE` starts one.\n");
    else
      io.stdout.write(`${columns([["NAME", "STATE", "ORIGIN", "ADDRESS", "IMAGE"], ...rows]).join("\n")}\n`);
  });
}

function addLogs(parent: Command, io: Io): Command {
  const command = parent
    .command("logs")
    .description("print what a provider has logged since its latest start")
    .argument(...NAME)
    .option("-f, --follow", "go on until it ends");
  return withExamples(command, "capd provider logs cluster-api --follow").action(
    async (name: string, options: CommonOptions & { follow?: boolean }) => {
      const { providerLogs } = await import("../../local/operations/providers.js");
      const print = (line: string): void => void io.stdout.write(`${line}\n`);
      await inSession(io, options, providerLogs, { name, follow: options.follow }, print);
    },
  );
}

function addRun(parent: Command, io: Io): Command {
  const command = parent
    .command("run")
    .summary("run a provider as a process of this host, in place of the plane's copy")
    .description(
      "Run a provider as a process of this host, with its webhooks routed here. The plane's copy stands back until it ends. With no command, print what the process needs, and wait for Ctrl-C.",
    )
    .argument("<provider>", "its name, or a components file")
    .argument("[command...]", "after --; it gets the Deployment's variables and arguments")
    .option("--no-args", "leave the Deployment's arguments out")
    .addOption(networkOption())
    .addOption(outputOption());
  withExamples(
    command,
    "capd provider run components.yaml -- go run .",
    "capd provider run infrastructure-docker -- capd manager",
  );
  return command.action(
    async (
      provider: string,
      argv: string[],
      options: CommonOptions & { args: boolean; network?: string[] },
    ) => {
      const { runProvider } = await import("../../local/operations/provider-run.js");
      const onReady = (process: HostProcess): void => {
        if (options.output === "json") return printJson(io, process);
        io.stderr.write(`The plane now leads to this host for ${provider}. Ctrl-C ends that.\n`);
        if (argv.length > 0) return;
        const variables = Object.entries(process.env).map(
          ([name, value]) => `export ${shellQuote(name)}=${shellQuote(value)}\n`,
        );
        io.stdout.write(`${variables.join("")}set -- ${process.args.map(shellQuote).join(" ")}\n`);
      };
      const request = { provider, command: argv, args: options.args, networks: options.network };
      await inSession(io, options, plainly(io, runProvider), request, onReady);
    },
  );
}

function addRemove(parent: Command, io: Io): Command {
  const command = parent
    .command("remove")
    .description("remove a provider that was added, with its kinds")
    .argument(...NAME)
    .option("--force", "even if there are objects of those kinds");
  return withExamples(command, "capd provider remove infrastructure-foo").action(
    async (name: string, options: CommonOptions & { force?: boolean }) => {
      const { removeProvider } = await import("../../local/operations/providers.js");
      const restored = await inSession(io, options, removeProvider, { name, force: options.force });
      io.stderr.write(restored ? `The built-in ${name} is back.\n` : `The provider ${name} is gone.\n`);
    },
  );
}
