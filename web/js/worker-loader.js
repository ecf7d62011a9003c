// Starts the worker binary that the address names. The rest of the query keeps caches from mixing two releases.
/* global importScripts, location, reportError, wasm_bindgen, URLSearchParams, addEventListener */
const name = new URLSearchParams(location.search).has("full") ? "worker-full" : "worker";

// A trap inside a promise must reach the page as an error too, so that it replaces this worker.
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  reportError(event.reason);
});
importScripts(`${name}.js${location.search}`);
wasm_bindgen({ module_or_path: `${name}_bg.wasm${location.search}` });
