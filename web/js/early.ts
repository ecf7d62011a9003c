/** Removes the screen that takes typing while the page's wasm is on its way, and gives what was typed in it. */
export function takeEarlyText(): string {
  const screen = document.querySelector(".early");
  screen?.remove();
  return screen?.querySelector("textarea")?.value ?? "";
}
