import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { CapdError } from "./errors.js";
import { LARGEST_TEXT, tooLarge } from "./limits.js";
import { collectUpTo, type Bytes } from "./streams.js";
import { readIfPresent } from "./files.js";

export interface TextFile {
  source: string;
  text: string;
}

/** Each path is a file, a directory of `.yaml`, `.yml` and `.json` files, or `-` for `stdin`. */
export async function readTextFiles(paths: readonly string[], stdin?: Bytes): Promise<TextFile[]> {
  const files: TextFile[] = [];
  for (const path of paths) {
    if (path === "-" && stdin) files.push(await readInput(stdin));
    else for (const file of await expand(path)) files.push(await readTextFile(file));
  }
  return files;
}

async function readInput(stdin: Bytes): Promise<TextFile> {
  const content = await collectUpTo(stdin, LARGEST_TEXT);
  if (!content) throw tooLarge("stdin");
  return { source: "stdin", text: decode(content, "stdin") };
}

export async function readTextFile(path: string): Promise<TextFile> {
  const content = await readIfPresent(path);
  if (content) return { source: path, text: decode(content, path) };
  const remedy = /^https?:\/\//.test(path) ? "Download it first." : "Check the path.";
  throw new CapdError("InvalidInput", `there is no file ${path}`, { remedy });
}

async function expand(path: string): Promise<string[]> {
  if (!(await stat(path).catch(() => undefined))?.isDirectory()) return [path];
  const names = (await readdir(path)).filter((name) => /^[^.].*\.(ya?ml|json)$/i.test(name)).toSorted();
  if (names.length > 0) return names.map((name) => join(path, name));
  throw new CapdError("InvalidInput", `the directory ${path} holds no .yaml, .yml or .json file`, {
    remedy: "Check the path.",
  });
}

/** UTF-8, or the UTF-16 that PowerShell writes. YAML begins with an ASCII character, which shows the byte order. */
function decode(bytes: Buffer, source: string): string {
  const [first, second] = bytes;
  const bigEndian = (first === 0xfe && second === 0xff) || first === 0;
  const littleEndian = (first === 0xff && second === 0xfe) || second === 0;
  try {
    const text = new TextDecoder(bigEndian ? "utf-16be" : littleEndian ? "utf-16le" : "utf-8", {
      fatal: true,
    }).decode(bytes);
    // Files joined with `cat` keep a byte-order mark each.
    return text.replace(/\r\n?/g, "\n").replace(/^\uFEFF/gm, "");
  } catch {
    const line = bytes.toString().split("\uFFFD")[0]?.split("\n").length;
    throw new CapdError("InvalidInput", `${source}:${line}: not UTF-8 or UTF-16 text`, {
      remedy: "Save the file as UTF-8.",
    });
  }
}
