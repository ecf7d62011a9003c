// An editor that takes typing while the page's wasm is still on its way. The page then takes its text over.
import { Editor } from "./editor.ts";

const screen = document.querySelector(".early");
const host = screen?.querySelector<HTMLElement>(".editor");
let text = "";

const keep = (typed: string) => (text = typed);
if (host) new Editor(host, keep, () => undefined, () => false);

/** Removes the early editor, and gives what was typed in it. */
export function takeEarlyText(): string {
  screen?.remove();
  return text;
}
