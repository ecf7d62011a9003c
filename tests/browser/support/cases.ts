// Cases that many tests start from.
import { deflateSync } from "node:zlib";

export interface Case {
  request: object;
  server?: object;
  tokenizer?: string;
  outputs?: ({ text: string } | { token_ids: number[] })[];
}

export interface Place {
  view?: string;
  output?: number;
  step?: number;
}

export function linkTo(site: string, start: Case, place: Place = {}): string {
  const link = { ...start, ...place, request: undefined, text: JSON.stringify(start.request, null, 2) };
  return `${site}#v1=${deflateSync(JSON.stringify(link)).toString("base64url")}`;
}

export function tool(name: string, properties: object, more: object = { strict: true }): object {
  const parameters = { type: "object", properties, required: Object.keys(properties).slice(0, 1) };
  return { type: "function", function: { name, ...more, parameters } };
}

export function hermesCall(name: string, argumentsJson: string): string {
  return `<tool_call>\n{"name": "${name}", "arguments": ${argumentsJson}}\n</tool_call>`;
}

export const WEATHER = tool("get_weather", { location: { type: "string" }, unit: { enum: ["celsius", "kelvin"] } });

/** The weather tool and `count - 1` others under `hermes`, with a sound output and a refused one. */
export function weatherCase(count = 1): Case {
  const other = (index: number) => tool(`lookup_${index}`, { id: { type: "integer" }, note: { type: "string" } });
  return {
    request: { tools: [WEATHER, ...Array.from({ length: count - 1 }, (_, index) => other(index + 1))] },
    server: { tool_call_parser: "hermes" },
    outputs: [
      { text: hermesCall("get_weather", '{"location": "Oslo", "unit": "celsius"}') },
      { text: hermesCall("get_weather", '{"city_name": "Oslo"}') },
    ],
  };
}
