import { Command } from "commander";

/** commander has this method, and leaves it out of its types. */
const Base = Command as new (name?: string) => Command & { unknownOption(flag: string): void };

/** commander asks "Did you mean …?" of a misspelt command or flag, but would count a flag's `=value` as part of it. */
export class SuggestingCommand extends Base {
  override createCommand(name?: string): Command {
    return new SuggestingCommand(name);
  }

  override unknownOption(flag: string): void {
    super.unknownOption(flag.replace(/=.*/s, ""));
  }
}
