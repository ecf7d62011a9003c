// The request editor. CodeMirror is fetched once the first mask is there, or once the user turns to the text. Until
// then, and if that fails, a plain text area stands in.
import type { CodeEditor } from "./code-editor.ts";

type Arguments = ConstructorParameters<typeof CodeEditor>;

export class Editor {
  private readonly plain = document.createElement("textarea");
  private readonly given: Arguments;
  private readonly marks = new Map<string, string>();
  private revealed?: number;
  private code?: CodeEditor;

  constructor(...given: Arguments) {
    this.given = given;
    const [parent, onChange, , onPaste] = given;
    const { plain } = this;
    Object.assign(plain, { ariaLabel: "Request", spellcheck: false });
    plain.dataset.testid = "request";
    plain.addEventListener("focus", () => void this.complete());
    plain.addEventListener("input", (event) => {
      onChange(plain.value, (event as InputEvent).inputType !== "insertFromPaste");
    });
    plain.addEventListener("paste", (event) => {
      const replacesAll = plain.selectionEnd - plain.selectionStart === plain.value.length;
      if (onPaste(event.clipboardData?.getData("text/plain") ?? "", replacesAll)) event.preventDefault();
    });
    parent.append(plain);
  }

  /** Puts CodeMirror in the text area's place. */
  async complete(): Promise<void> {
    const loaded = await import("./code-editor.ts").catch(() => undefined);
    if (!loaded || this.code) return;
    const { value, selectionStart, selectionEnd } = this.plain;
    const hasFocus = document.activeElement === this.plain;
    this.plain.remove();
    this.code = new loaded.CodeEditor(...this.given);
    this.code.setText(value);
    for (const [layer, marks] of this.marks) this.code.setMarks(layer, marks);
    if (hasFocus) this.code.select(selectionStart, selectionEnd);
    else if (this.revealed !== undefined) this.code.reveal(this.revealed, false);
  }

  setText(text: string): void {
    if (this.code) this.code.setText(text);
    else if (this.plain.value !== text) this.plain.value = text;
  }

  setMarks(layer: string, marksJson: string): void {
    if (this.code) this.code.setMarks(layer, marksJson);
    else this.marks.set(layer, marksJson);
  }

  reveal(offset: number, select: boolean): void {
    this.revealed = offset;
    if (this.code) {
      this.code.reveal(offset, select);
    } else if (select) {
      this.plain.setSelectionRange(offset, offset);
      this.plain.focus();
    }
  }
}
