// The parts of the page that are plain browser plumbing. `web/src/glue.rs` declares them to Rust.
import { takeEarlyText } from "./early.ts";
import { Editor } from "./editor.ts";
import { cacheFiles, cachedFiles, clearCache, fetchFile } from "./files.ts";
import { copyText, keepInView, saveFile, watchWorker } from "./platform.ts";

Object.assign(globalThis, {
  glue: {
    Editor,
    cacheFiles,
    cachedFiles,
    clearCache,
    copyText,
    fetchFile,
    keepInView,
    saveFile,
    takeEarlyText,
    watchWorker,
  },
});
