// Two turns with a tool, as a user of each SDK writes them: node converse.js API JOB
import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";

interface Job {
  url: string;
  token: string;
  headers: Record<string, string>;
  stream: boolean;
}

interface Turn {
  text: string;
  tools: string[];
  tokens: (number | undefined)[];
}

const question = { role: "user", content: "What is the weather in Ghent?" } as const;
const goOn = { role: "user", content: "Go on." } as const;
const schema = { type: "object" as const, properties: { city: { type: "string" } }, required: ["city"] };

function openai(job: Job): OpenAI {
  return new OpenAI({ baseURL: `${job.url}/v1`, apiKey: job.token, defaultHeaders: job.headers });
}

async function* chat(job: Job): AsyncGenerator<Turn> {
  const api = openai(job).chat.completions;
  const messages: OpenAI.ChatCompletionMessageParam[] = [{ role: "system", content: "Be brief." }, question];
  const tools = [{ type: "function" as const, function: { name: "weather", parameters: schema } }];
  for (;;) {
    const request = { model: "m", messages, tools, max_tokens: 40 };
    const reply: OpenAI.ChatCompletion = job.stream
      ? await api.stream({ ...request, stream_options: { include_usage: true } }).finalChatCompletion()
      : await api.create(request);
    for (const { message } of reply.choices) {
      const calls = (message.tool_calls ?? []).filter((it) => it.type === "function");
      const tokens = [reply.usage?.prompt_tokens, reply.usage?.completion_tokens];
      yield { text: message.content ?? "", tools: calls.map((it) => it.function.name), tokens };
      const results = calls.map((it) => ({ role: "tool" as const, tool_call_id: it.id, content: "21" }));
      messages.push(message, ...(results.length ? results : [goOn]));
    }
  }
}

async function lastResponse(events: AsyncIterable<OpenAI.Responses.ResponseStreamEvent>): Promise<OpenAI.Responses.Response> {
  for await (const event of events) {
    if (event.type === "response.completed" || event.type === "response.incomplete") return event.response;
  }
  throw new Error("the stream has no end");
}

async function* responses(job: Job): AsyncGenerator<Turn> {
  const api = openai(job).responses;
  const input: OpenAI.Responses.ResponseInputItem[] = [question];
  const tools = [{ type: "function" as const, name: "weather", parameters: schema, strict: false }];
  for (;;) {
    const request = { model: "m", instructions: "Be brief.", input, tools, max_output_tokens: 40 };
    let reply: OpenAI.Responses.Response;
    if (!job.stream) reply = await api.create(request);
    else if (job.headers["x-raw-events"]) reply = await lastResponse(await api.create({ ...request, stream: true }));
    else reply = await api.stream(request).finalResponse();
    const calls = reply.output.filter((it) => it.type === "function_call");
    const said = reply.output.filter((it) => it.type === "message");
    const text = said.flatMap((it) => it.content.map((part) => (part.type === "output_text" ? part.text : ""))).join("");
    yield { text, tools: calls.map((it) => it.name), tokens: [reply.usage?.input_tokens, reply.usage?.output_tokens] };
    const results = calls.map((it) => ({ type: "function_call_output" as const, call_id: it.call_id, output: "21" }));
    input.push(...said, ...calls, ...(results.length ? results : [goOn]));
  }
}

async function* messages(job: Job): AsyncGenerator<Turn> {
  const api = new Anthropic({ baseURL: job.url, apiKey: job.token, defaultHeaders: job.headers }).messages;
  const history: Anthropic.MessageParam[] = [question];
  const tools = [{ name: "weather", input_schema: schema }];
  for (;;) {
    const request = { model: "m", system: "Be brief.", messages: history, tools, max_tokens: 40 };
    const { content, usage }: Anthropic.Message = job.stream ? await api.stream(request).finalMessage() : await api.create(request);
    const calls = content.filter((it) => it.type === "tool_use");
    const text = content.map((it) => (it.type === "text" ? it.text : "")).join("");
    const tokens = [usage.input_tokens + (usage.cache_read_input_tokens ?? 0), usage.output_tokens];
    yield { text, tools: calls.map((it) => it.name), tokens };
    const results = calls.map((it) => ({ type: "tool_result" as const, tool_use_id: it.id, content: "21" }));
    history.push({ role: "assistant", content }, results.length ? { role: "user", content: results } : goOn);
  }
}

const [api, job] = process.argv.slice(2) as ["chat" | "responses" | "messages", string];
const turns = { chat, responses, messages }[api](JSON.parse(job) as Job);
console.log(JSON.stringify([(await turns.next()).value, (await turns.next()).value]));
