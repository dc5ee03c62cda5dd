import type { Argument, Command, Option } from "commander";
import { RUNTIMES } from "../../runtime/location.js";

/** What may stand at the cursor. It is read off the program, so a new command or flag needs nothing here. */

export interface Candidate {
  word: string;
  description?: string;
}

export interface Completion {
  candidates: Candidate[];
  /** What the shell is to offer itself. */
  paths?: "files" | "directories";
}

export type Clusters = () => Promise<{ name: string; namespace: string }[]>;

/** Values that commander does not know, since the flag takes others too, or has its own check. */
const USUAL_VALUES: Record<string, readonly string[]> = {
  "--runtime": RUNTIMES,
  "--cni": ["builtin", "none"],
};

/** How far a command line has got. */
interface Position {
  command: Command;
  operands: number;
  given: Map<Option, string | undefined>;
  /** The flag whose value may come next. */
  open?: Option;
  /** After `--`. */
  literal?: boolean;
}

const optionsOf = (command: Command): Option[] => command.createHelp().visibleOptions(command);

function findOption(command: Command, flag: string | undefined): Option | undefined {
  return command.options.find(({ long, short }) => flag !== undefined && (long === flag || short === flag));
}

/** The flag, and the value in `--flag=value` or `-fvalue`. */
function splitFlag(word: string): [string | undefined, string | undefined] {
  const [, flag = word, value] = /^(--[^=]+)=(.*)$/s.exec(word) ?? /^(-[^-])(.+)$/s.exec(word) ?? [];
  return [flag, value];
}

function needsValue({ open, given }: Position): boolean {
  return open !== undefined && open.required && given.get(open) === undefined;
}

function advance(at: Position, word: string): Position {
  const { command, operands, given, open, literal } = at;
  const isFlag = !literal && /^-./.test(word);
  if (open && (!isFlag || needsValue(at)))
    return { ...at, given: new Map(given).set(open, word), open: open.variadic ? open : undefined };
  if (isFlag && word === "--") return { ...at, open: undefined, literal: true };
  if (isFlag) {
    const [flag, value] = splitFlag(word);
    const option = findOption(command, flag);
    const takes = value === undefined && (option?.required || option?.optional);
    return {
      ...at,
      given: option ? new Map(given).set(option, value) : given,
      open: takes ? option : undefined,
    };
  }
  if (operands === 0 && command.commands.length > 0 && word === "help") return at;
  const sub = command.commands.find((each) => [each.name(), ...each.aliases()].includes(word));
  return sub && operands === 0
    ? { command: sub, operands, given: new Map() }
    : { ...at, operands: operands + 1 };
}

function flags({ command, given }: Position): Candidate[] {
  const clash = (a: Option, b: Option): boolean =>
    (a as Option & { conflictsWith: string[] }).conflictsWith.includes(b.attributeName());
  return optionsOf(command)
    .filter((option) => ![...given.keys()].some((other) => clash(option, other) || clash(other, option)))
    .map(({ long, short, description }) => ({ word: long ?? short ?? "", description }));
}

/** From its choices, or else from what its placeholder and its description call it. */
async function valuesOf(taker: Option | Argument, at: Position, clusters: Clusters): Promise<Completion> {
  const offer = (words: readonly string[]): Candidate[] => [...new Set(words)].map((word) => ({ word }));
  if (taker.argChoices) return { candidates: offer(taker.argChoices) };
  const [flag = "", placeholder = ""] =
    "flags" in taker ? [taker.long, /[<[](.*)/.exec(taker.flags)?.[1]] : ["", taker.name()];
  if (flag === "--namespace")
    return { candidates: offer((await clusters()).map(({ namespace }) => namespace)) };
  const namesCluster = flag === "" && placeholder === "name" && /\bcluster/.test(taker.description);
  if (namesCluster || /^cluster\b/.test(placeholder)) {
    const chosen = [...at.given].find(([{ long }]) => long === "--namespace")?.[1];
    const found = (await clusters()).filter(({ namespace }) => !chosen || namespace === chosen);
    return { candidates: offer(found.map(({ name }) => name)) };
  }
  const candidates = offer(USUAL_VALUES[flag] ?? []);
  if (placeholder.startsWith("dir")) return { candidates, paths: "directories" };
  const isPath = /file|path/.test(placeholder) || /\b(file|directory)\b/.test(taker.description);
  return { candidates, ...(isPath && { paths: "files" }) };
}

async function operands(at: Position, clusters: Clusters): Promise<Completion> {
  const { command } = at;
  const help = command.createHelp();
  if (command.commands.length > 0) {
    const commands = at.operands === 0 ? help.visibleCommands(command) : [];
    return {
      candidates: commands.map((sub) => ({ word: sub.name(), description: help.subcommandDescription(sub) })),
    };
  }
  const declared = command.registeredArguments;
  const argument = declared[at.operands] ?? declared.find(({ variadic }) => variadic);
  return argument ? valuesOf(argument, at, clusters) : { candidates: flags(at) };
}

/**
 * `words` follow the program's name, and the last is the one at the cursor, which may be empty. For
 * `--flag=value`, the candidates are values alone.
 */
export async function complete(
  program: Command,
  words: readonly string[],
  clusters: Clusters,
): Promise<Completion> {
  const at = words.slice(0, -1).reduce(advance, { command: program, operands: 0, given: new Map() });
  const word = words.at(-1) ?? "";
  const narrowed = ({ candidates, paths }: Completion, start = word): Completion => ({
    candidates: candidates.filter((candidate) => candidate.word.startsWith(start)),
    paths,
  });
  const isFlag = !at.literal && word.startsWith("-");
  if (at.open && (!isFlag || needsValue(at))) return narrowed(await valuesOf(at.open, at, clusters));
  if (!isFlag) return narrowed(await operands(at, clusters));
  const [flag, value] = splitFlag(word);
  if (value === undefined || !word.startsWith("--")) return narrowed({ candidates: flags(at) });
  const option = findOption(at.command, flag);
  return option ? narrowed(await valuesOf(option, at, clusters), value) : { candidates: [] };
}
