// Starts the worker that the address names. The rest of the query keeps caches from mixing two releases.
/* global importScripts, location, reportError, wasm_bindgen, URLSearchParams, addEventListener */

// A trap inside a promise must reach the page as an error too, so that it replaces this worker.
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  reportError(event.reason);
});

if (new URLSearchParams(location.search).has("full")) {
  importScripts(`worker-full.js${location.search}`);
  wasm_bindgen({ module_or_path: `worker-full_bg.wasm${location.search}` });
} else {
  // The page sends its own wasm, which it has compiled already.
  const start = async ({ data }) => (await import(data.script)).default({ module_or_path: data.module });
  addEventListener("message", start, { once: true });
}
