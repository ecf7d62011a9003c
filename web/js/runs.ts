// The results of live runs, which are too large for local storage.
import { createStore, del, set, values } from "idb-keyval";

const store = createStore("maskscope-runs-v1", "runs");

export const keepRun = (id: number, json: string): Promise<void> => set(id, json, store);

export const dropRun = (id: number): Promise<void> => del(id, store);

export const keptRuns = (): Promise<string[]> => values<string>(store);
