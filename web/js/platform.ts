export async function copyText(text: string): Promise<void> {
  await navigator.clipboard.writeText(text);
}

export function saveFile(name: string, type: string, text: string): void {
  const href = URL.createObjectURL(new Blob([text], { type }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => {
    URL.revokeObjectURL(href);
  }, 60_000);
}

/** Once the page has been updated, scrolls `scroller` alone, and as little as it can, to show one of its children. */
export function keepInView(scroller: Element, selector: string): void {
  requestAnimationFrame(() => {
    const child = scroller.querySelector(selector)?.getBoundingClientRect();
    if (!child) return;
    const frame = scroller.getBoundingClientRect();
    const beyond = (before: number, after: number) => Math.min(before - 4, Math.max(after + 4, 0));
    scroller.scrollBy(
      beyond(child.left - frame.left, child.right - frame.right),
      beyond(child.top - frame.top, child.bottom - frame.bottom),
    );
  });
}

/**
 * Returns the worker that `spawn` creates, and reports its errors. gloo-worker keeps its `Worker` private, but only
 * that object can stop a worker that no longer reads messages.
 */
export function watchWorker(spawn: () => void, onError: (message: string) => void): Worker | undefined {
  const Native = globalThis.Worker;
  const created: Worker[] = [];
  globalThis.Worker = class extends Native {
    constructor(url: string | URL, options?: WorkerOptions) {
      super(url, options);
      created.push(this);
    }
  };
  try {
    spawn();
  } finally {
    globalThis.Worker = Native;
  }
  created[0]?.addEventListener("error", (event) => {
    event.preventDefault();
    onError(event.message || "its script did not load");
  });
  return created[0];
}

/** Hands `worker-loader.js` the page's compiled wasm, and the address that Trunk gave its script. */
export function shareModule(worker: Worker, module: WebAssembly.Module): void {
  worker.postMessage({ module, script: document.querySelector<HTMLLinkElement>("link[rel=modulepreload]")?.href });
}

/** Scrolls the page to a pane, where the panes are stacked. */
export function showPane(selector: string): void {
  requestAnimationFrame(() => {
    document.querySelector(selector)?.scrollIntoView({ block: "nearest" });
  });
}
