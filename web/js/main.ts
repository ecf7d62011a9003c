// The parts of the page that are plain browser plumbing. `web/src/page/glue.rs` declares them to Rust.
import { takeEarlyText } from "./early.ts";
import { Editor } from "./editor.ts";
import { cacheFiles, cachedFiles, clearCache, fetchFile } from "./files.ts";
import { copyText, keepInView, saveFile, shareModule, showPane, watchWorker } from "./platform.ts";
import { dropRun, keepRun, keptRuns } from "./runs.ts";

Object.assign(globalThis, {
  glue: {
    Editor,
    cacheFiles,
    cachedFiles,
    clearCache,
    copyText,
    dropRun,
    fetchFile,
    keepInView,
    keepRun,
    keptRuns,
    saveFile,
    shareModule,
    showPane,
    takeEarlyText,
    watchWorker,
  },
});
