// A message or a tool's definition, in any provider's form, as text to read.

/** @param {any} value @returns {string} */
export function readable(value) {
  if (value === null || value === undefined) return "";
  if (typeof value !== "object") return String(value);
  if (Array.isArray(value)) return value.map(readable).filter(Boolean).join("\n");
  if (value.function) return readable(value.function);
  const given = value.arguments ?? value.input;
  if (value.name && given !== undefined) return `→ ${value.name}(${typeof given === "string" ? given : JSON.stringify(given)})`;
  if (value.name && !value.role && !value.content) return [value.name, value.description].filter(Boolean).join(": ");
  const said = readable([value.thinking, value.text, value.content, value.output, value.tool_calls]);
  return said || (value.type ? `[${value.type}]` : "");
}

/**
 * Who speaks in it.
 * @param {any} value @param {string} list The request's field that holds it. @returns {string}
 */
export function speaker(value, list) {
  if (list === "tools") return "definition";
  if (list === "system") return "system";
  if (value.type === "function_call") return "assistant";
  if (value.type === "function_call_output" || value.content?.[0]?.type === "tool_result") return "tool";
  return String(value.role ?? value.type);
}
