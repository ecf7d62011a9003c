// The request in CodeMirror. Undo is the page's, which has one history for the whole case.
// Offsets here are UTF-16 code units, as CodeMirror counts them.
import { defaultKeymap } from "@codemirror/commands";
import { json } from "@codemirror/lang-json";
import { HighlightStyle, bracketMatching, foldGutter, indentOnInput, syntaxHighlighting } from "@codemirror/language";
import { type Diagnostic, lintGutter, lintKeymap, setDiagnostics } from "@codemirror/lint";
import { search, searchKeymap } from "@codemirror/search";
import { StateEffect, StateField } from "@codemirror/state";
import {
  Decoration,
  type DecorationSet,
  EditorView,
  highlightSpecialChars,
  keymap,
  lineNumbers,
  placeholder,
} from "@codemirror/view";
import { tags } from "@lezer/highlight";

interface Mark {
  from: number;
  to: number;
  kind: string;
  message: string;
}

const SEVERITIES: Partial<Record<string, Diagnostic["severity"]>> = { error: "error", warning: "warning", note: "info" };

const TYPING = ["input.type", "delete.backward", "delete.forward"];

const setLayer = StateEffect.define<[name: string, marks: DecorationSet]>();

const layers = StateField.define<ReadonlyMap<string, DecorationSet>>({
  create: () => new Map(),
  update(before, transaction) {
    const after = new Map([...before].map(([name, marks]) => [name, marks.map(transaction.changes)]));
    for (const effect of transaction.effects) if (effect.is(setLayer)) after.set(...effect.value);
    return after;
  },
  provide: (field) => EditorView.decorations.computeN([field], (state) => [...state.field(field).values()]),
});

const highlighting = HighlightStyle.define([
  { tag: tags.propertyName, class: "syntax-key" },
  { tag: tags.string, class: "syntax-string" },
  { tag: [tags.number, tags.bool, tags.null], class: "syntax-atom" },
]);

export class CodeEditor {
  private readonly view: EditorView;
  private readonly diagnostics = new Map<string, Diagnostic[]>();

  /**
   * `onPoint` gets the offset under the mouse or the keyboard's cursor, or nothing once neither is in the text.
   * `onPaste` says whether it has dealt with the pasted text, which then stays out of the editor.
   */
  constructor(
    parent: HTMLElement,
    onChange: (text: string, isTyped: boolean) => void,
    onPoint: (offset?: number) => void,
    onPaste: (text: string, replacesAll: boolean) => boolean,
  ) {
    this.view = new EditorView({
      parent,
      extensions: [
        lintGutter(),
        lineNumbers(),
        foldGutter(),
        highlightSpecialChars(),
        indentOnInput(),
        bracketMatching(),
        json(),
        syntaxHighlighting(highlighting),
        search({ top: true }),
        layers,
        placeholder("Paste a request, tools, a schema, a curl command, a deployment or a reply."),
        keymap.of([...defaultKeymap, ...searchKeymap, ...lintKeymap]),
        EditorView.lineWrapping,
        EditorView.contentAttributes.of({ "aria-label": "Request", "data-testid": "request", tabindex: "0" }),
        EditorView.updateListener.of((update) => {
          if (update.docChanged) {
            onPoint();
            const isTyped = update.transactions.every((change) => TYPING.some((kind) => change.isUserEvent(kind)));
            onChange(update.state.doc.toString(), isTyped);
          } else if (update.selectionSet && update.view.hasFocus) {
            onPoint(update.state.selection.main.head);
          }
        }),
        EditorView.domEventHandlers({
          paste: (event, { state: { selection, doc } }) =>
            onPaste(event.clipboardData?.getData("text/plain") ?? "", selection.main.to - selection.main.from === doc.length),
          // The page opens a dropped file, wherever it lands.
          drop: (event) => Boolean(event.dataTransfer?.files.length),
        }),
        EditorView.domEventObservers({
          mousemove: (event, view) => {
            const onToken = event.target instanceof HTMLSpanElement;
            onPoint(onToken ? view.posAtCoords(event, false) : undefined);
          },
          mouseleave: () => {
            onPoint();
          },
          blur: () => {
            onPoint();
          },
        }),
      ],
    });
  }

  /** Changes only the part that differs, so that the scroll position stays. A cursor in use moves to the change. */
  setText(text: string): void {
    const old = this.view.state.doc.toString();
    if (old === text) return;
    const shorter = Math.min(old.length, text.length);
    let head = 0;
    while (head < shorter && old[head] === text[head]) head += 1;
    let tail = 0;
    while (head + tail < shorter && old[old.length - 1 - tail] === text[text.length - 1 - tail]) tail += 1;
    this.view.dispatch({
      changes: { from: head, to: old.length - tail, insert: text.slice(head, text.length - tail) },
      ...(this.view.hasFocus && { selection: { anchor: text.length - tail }, scrollIntoView: tail > 0 }),
    });
  }

  /** Replaces one layer of marks. Errors, warnings and notes get a gutter sign; other kinds, the class `mark-KIND`. */
  setMarks(layer: string, marksJson: string): void {
    const { length } = this.view.state.doc;
    const diagnostics: Diagnostic[] = [];
    const decorations = [];
    // Overlapping marks nest in the DOM, and thousands on one range crash the tab. That happens after an edit, when
    // the places that are gone all fall back to one parent.
    const drawn = new Set<string>();
    for (const mark of JSON.parse(marksJson) as Mark[]) {
      const [from, to] = [Math.min(mark.from, length), Math.min(mark.to, length)];
      const severity = SEVERITIES[mark.kind];
      const key = [from, to, mark.kind].join();
      if (severity) {
        diagnostics.push({ from, to, severity, message: mark.message });
      } else if (from < to && !drawn.has(key)) {
        drawn.add(key);
        const attributes = mark.message ? { title: mark.message } : undefined;
        const decoration = Decoration.mark({ class: `mark-${mark.kind}`, attributes });
        // Line by line, to leave out the indentation.
        for (const line of this.view.state.sliceDoc(from, to).matchAll(/\S.*/g)) {
          decorations.push(decoration.range(from + line.index, from + line.index + line[0].length));
        }
      }
    }
    const hadDiagnostics = this.diagnostics.get(layer)?.length;
    this.diagnostics.set(layer, diagnostics);
    this.view.dispatch({ effects: setLayer.of([layer, Decoration.set(decorations, true)]) });
    if (hadDiagnostics || diagnostics.length > 0) {
      const all = [...this.diagnostics.values()].flat().filter(({ to }) => to <= length);
      this.view.dispatch(setDiagnostics(this.view.state, all));
    }
  }

  select(anchor: number, head: number): void {
    this.view.dispatch({ selection: { anchor, head }, effects: EditorView.scrollIntoView(head, { y: "center" }) });
    this.view.focus();
  }

  /** Scrolls the editor, and never the page, to an offset. With `select` the cursor and the focus go there too. */
  reveal(offset: number, select: boolean): void {
    const anchor = Math.min(offset, this.view.state.doc.length);
    if (select) {
      this.select(anchor, anchor);
    } else if (!this.view.hasFocus) {
      const { top, bottom } = this.view.lineBlockAt(anchor);
      const scroller = this.view.scrollDOM;
      if (top < scroller.scrollTop || bottom > scroller.scrollTop + scroller.clientHeight) {
        scroller.scrollTop = top - scroller.clientHeight / 3;
      }
    }
  }
}
