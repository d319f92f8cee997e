// A message or a tool's definition, in any provider's form, as text to read.

/** @param {any} value @returns {string} */
const asText = (value) => (typeof value === "string" ? value : (JSON.stringify(value) ?? ""));

/** @param {any} value @returns {string} */
export function readable(value) {
  if (value === null || value === undefined) return "";
  if (typeof value !== "object") return String(value);
  if (Array.isArray(value)) return value.map(readable).filter(Boolean).join("\n");
  if (value.function ?? value.custom) return readable(value.function ?? value.custom);
  // A whole reply, which repeats its request's settings beside what the model said.
  if (Array.isArray(value.choices)) return readable(value.choices[0]?.message);
  if (value.error?.message) return asText(value.error.message);
  if (Array.isArray(value.output) && !value.type) return readable(value.output);
  if (value.type === "tool-call") return readable({ name: value.toolName, input: value.input ?? value.args ?? {} });
  if (value.type === "tool-result") return asText(value.output?.value ?? value.output ?? value.result);
  const given = value.arguments ?? value.input;
  if (value.name && given !== undefined) return `→ ${value.name}(${asText(given)})`;
  if (value.name && !value.role && !value.content) return [value.name, value.description].filter(Boolean).join(": ");
  const asked = value.action ?? value.operation ?? value.queries;
  if (value.type && asked) return `→ ${value.type}(${asText(asked)})`;
  const said = readable([value.thinking, value.summary, value.text, value.refusal, value.content, value.output,
    value.stdout, value.stderr, value.tool_calls]);
  return said || (value.type ? `[${value.type}]` : "");
}

/**
 * Who speaks in it.
 * @param {any} value @param {string} list The request's field that holds it. @returns {string}
 */
export function speaker(value, list) {
  if (list === "tools") return "definition";
  if (list === "system" || list === "instructions") return "system";
  if (value === null || typeof value !== "object") return "user";
  const type = String(value.type ?? "");
  if (type === "reasoning") return "thought";
  if (type.endsWith("_call")) return "assistant";
  if (type.endsWith("_output") || value.content?.[0]?.type === "tool_result") return "tool";
  return String(value.role ?? type);
}
