import distance from "damerau-levenshtein";

/** The candidates that `word` is most likely a slip for, if any is close: one edit in three letters, and at most three. */
export function similarTo(word: string, candidates: readonly string[]): string[] {
  const close = [...new Set(candidates)]
    .map((candidate) => ({ candidate, edits: distance(word.toLowerCase(), candidate.toLowerCase()).steps }))
    .filter(({ candidate, edits }) => edits <= Math.min(3, Math.max(word.length, candidate.length) / 3));
  const fewest = Math.min(...close.map(({ edits }) => edits));
  return close.filter(({ edits }) => edits === fewest).map(({ candidate }) => candidate);
}
